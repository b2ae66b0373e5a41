// SPDX-License-Identifier: GPL-2.0
/* AMD's counters, as CPUID describes them. */
#include <linux/bitfield.h>

#include "caps.h"
#include "compat.h"

#define CPUID_PERFMON		0x80000022
#define PERFMON_EAX_V2		BIT(0)
#define PERFMON_EAX_LBR		BIT(1)
#define PERFMON_EBX_CORE	GENMASK(3, 0)
#define PERFMON_EBX_LBR_DEPTH	GENMASK(9, 4)
#define PERFMON_EBX_DF		GENMASK(15, 10)
#define PERFMON_EBX_UMC		GENMASK(21, 16)

#define EVENT_RETIRED_FLOPS	0x003

static void __init perfmon_v2_caps(struct pmcx_info *caps)
{
	u32 eax, ebx, ecx, edx;

	if (boot_cpu_data.extended_cpuid_level < CPUID_PERFMON)
		return;
	cpuid(CPUID_PERFMON, &eax, &ebx, &ecx, &edx);
	if (!(eax & PERFMON_EAX_V2))
		return;

	caps->features |= PMCX_FEATURE_GLOBAL_CTL;
	caps->counters = FIELD_GET(PERFMON_EBX_CORE, ebx);
	caps->df_counters = FIELD_GET(PERFMON_EBX_DF, ebx);
	caps->umc_counters = FIELD_GET(PERFMON_EBX_UMC, ebx);
	if (eax & PERFMON_EAX_LBR)
		caps->lbr_depth = FIELD_GET(PERFMON_EBX_LBR_DEPTH, ebx);
}

/* The four legacy counters have no CPUID bit, and a VM may lack them. */
bool pmcx_amd_counters_are_legacy(void)
{
	return pmcx_caps.vendor == PMCX_VENDOR_AMD && !boot_cpu_has(X86_FEATURE_PERFCTR_CORE);
}

void __init pmcx_amd_caps(struct pmcx_info *caps)
{
	caps->vendor = PMCX_VENDOR_AMD;

	caps->counters = pmcx_amd_counters_are_legacy() ? 4 : 6;
	caps->counter_bits = 48;
	if (boot_cpu_has(X86_FEATURE_PERFCTR_LLC))
		caps->l3_counters = caps->family >= 0x17 ? 6 : 0;
	if (boot_cpu_has(X86_FEATURE_PERFCTR_NB))
		caps->df_counters = 4;

	perfmon_v2_caps(caps);
}

/* An event that can exceed 15 a cycle takes the next counter too. */
bool pmcx_amd_needs_merge(u64 config)
{
	return pmcx_caps.vendor == PMCX_VENDOR_AMD && pmcx_caps.family >= 0x17 &&
	       !pmcx_amd_counters_are_legacy() &&
	       (config & AMD64_EVENTSEL_EVENT) == EVENT_RETIRED_FLOPS;
}
