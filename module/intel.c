// SPDX-License-Identifier: GPL-2.0
/* Intel's architectural counters, as CPUID describes them. */
#include <linux/bitfield.h>

#include "caps.h"
#include "compat.h"

#define CPUID_FEATURES		0x7
#define FEATURES_EDX_HYBRID	BIT(15)

#define CPUID_PERFMON		0xa
#define PERFMON_EAX_VERSION	GENMASK(7, 0)
#define PERFMON_EAX_COUNTERS	GENMASK(15, 8)
#define PERFMON_EAX_WIDTH	GENMASK(23, 16)
#define PERFMON_EDX_FIXED	GENMASK(4, 0)

#define CAPABILITIES_FW_WRITES	BIT(13)

static bool narrow_writes __ro_after_init;

/* On a hybrid CPU this leaf gives what all types of core have in common. */
void __init pmcx_intel_caps(struct pmcx_info *caps)
{
	u64 capabilities = 0;
	u32 eax, ebx, ecx, edx;

	caps->vendor = PMCX_VENDOR_INTEL;
	if (!boot_cpu_has(X86_FEATURE_ARCH_PERFMON))
		return;

	cpuid(CPUID_PERFMON, &eax, &ebx, &ecx, &edx);
	caps->counters = FIELD_GET(PERFMON_EAX_COUNTERS, eax);
	caps->counter_bits = FIELD_GET(PERFMON_EAX_WIDTH, eax);
	if (FIELD_GET(PERFMON_EAX_VERSION, eax) >= 2) {
		caps->features |= PMCX_FEATURE_GLOBAL_CTL;
		caps->fixed_counters = FIELD_GET(PERFMON_EDX_FIXED, edx);
	}
	if (cpuid_edx(CPUID_FEATURES) & FEATURES_EDX_HYBRID)
		caps->features |= PMCX_FEATURE_HYBRID;

	if (boot_cpu_has(X86_FEATURE_PDCM))
		rdmsrq_safe(MSR_IA32_PERF_CAPABILITIES, &capabilities);
	narrow_writes = !(capabilities & CAPABILITIES_FW_WRITES);
}

/* Whether a write to a counter sets only 32 bits, and extends their sign. */
bool pmcx_intel_narrow_writes(void)
{
	return narrow_writes;
}

bool pmcx_intel_may_be_fixed(const struct pmcx_event *event)
{
	const u32 config = event->config;

	if (!pmcx_caps.fixed_counters)
		return false;
	if (event->type == PERF_TYPE_HARDWARE)
		return config == PERF_COUNT_HW_INSTRUCTIONS || config == PERF_COUNT_HW_CPU_CYCLES ||
		       config == PERF_COUNT_HW_REF_CPU_CYCLES;
	/* Instructions and cycles; perf gives the other fixed counters event 0. */
	return event->type != PERF_TYPE_HW_CACHE &&
	       (config == 0xc0 || config == 0x3c || !(config & ARCH_PERFMON_EVENTSEL_EVENT));
}
