/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_CPUFREQ_H
#define PMCX_CPUFREQ_H

#include <asm/msr-index.h>

#include "plan.h"

#define PMCX_CPPC_REQ	0xc00102b3

int pmcx_cpufreq_check_request(const struct pmcx_step *step, struct pmcx_refusal *why);

/* Refuses a write that cpufreq would undo at its next decision. Under pmcx_write_lock(). */
static inline int pmcx_cpufreq_check(const struct pmcx_step *step, struct pmcx_refusal *why)
{
	switch (step->op.msr) {
	case MSR_AMD_PERF_CTL:
	case PMCX_CPPC_REQ:
	case MSR_IA32_PERF_CTL:
	case MSR_HWP_REQUEST:
		return pmcx_cpufreq_check_request(step, why);
	default:
		return 0;
	}
}

#endif
