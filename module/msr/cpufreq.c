// SPDX-License-Identifier: GPL-2.0
/* The registers that ask for a frequency, which cpufreq may be rewriting all the time. */
#include <linux/cpufreq.h>
#include <linux/string.h>

#include "caps.h"
#include "check.h"
#include "cpufreq.h"

/* The one that the driver in use writes. */
static u32 driven_msr(void)
{
	u64 hwp;

	if (pmcx_caps.vendor == PMCX_VENDOR_AMD)
		return str_has_prefix(cpufreq_get_current_driver(), "amd-pstate") ?
		       PMCX_CPPC_REQ : MSR_AMD_PERF_CTL;
	if (pmcx_reg_find(MSR_PM_ENABLE)->present && pmcx_rdmsr(MSR_PM_ENABLE, &hwp) && hwp)
		return MSR_HWP_REQUEST;
	return MSR_IA32_PERF_CTL;
}

/*
 * Drivers write only to change the request. Those without a governor leave the
 * choice to the CPU, except intel_pstate's own "powersave" where there is no HWP.
 */
static bool is_dynamic(const struct cpufreq_policy *policy, u32 msr)
{
	if (policy->min == policy->max)
		return false;
	if (policy->governor)
		return policy->governor->flags & CPUFREQ_GOV_DYNAMIC_SWITCHING;
	return policy->policy == CPUFREQ_POLICY_POWERSAVE && msr == MSR_IA32_PERF_CTL;
}

int pmcx_cpufreq_check_request(const struct pmcx_step *step, struct pmcx_refusal *why)
{
	const u32 msr = step->op.msr;
	struct cpufreq_policy *policy;
	bool driven;

	/* The reference to a policy keeps its driver, and its lock the governor. */
	policy = cpufreq_cpu_get(step->op.cpu);
	if (!policy)
		return 0;
	down_read(&policy->rwsem);
	driven = is_dynamic(policy, msr) && msr == driven_msr();
	up_read(&policy->rwsem);
	cpufreq_cpu_put(policy);
	return driven ? pmcx_deny(step, PMCX_REASON_HELD_BY_CPUFREQ, 0, why) : 0;
}
