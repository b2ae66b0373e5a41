/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_POWER_H
#define PMCX_POWER_H

#include <linux/types.h>

#define PMCX_ALL_CPUS	(-1)

int pmcx_write_begin(void);
bool pmcx_shutting_down(void);

int pmcx_msr_power_init(void);
void pmcx_msr_power_exit(void);

#endif
