/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_IOCTL_H
#define PMCX_IOCTL_H

void pmcx_ioctl_init(void);

#endif
