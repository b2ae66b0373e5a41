/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_HOLDERS_H
#define PMCX_HOLDERS_H

#include <linux/types.h>

/* Under pmcx_write_lock(). */
void pmcx_holders_revoke(pid_t pid);

#endif
