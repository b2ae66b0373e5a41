/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_CPUFREQ_H
#define PMCX_CPUFREQ_H

#include "plan.h"

/* Refuses a write that cpufreq would undo at its next decision. Under pmcx_write_lock(). */
int pmcx_cpufreq_check(const struct pmcx_step *step, struct pmcx_refusal *why);

#endif
