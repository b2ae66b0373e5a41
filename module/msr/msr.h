/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_MSR_H
#define PMCX_MSR_H

#define PMCX_MSR_IOCTLS

static inline int pmcx_msr_init(void) { return 0; }
static inline void pmcx_msr_exit(void) { }

#endif
