// SPDX-License-Identifier: GPL-2.0
/* Intel's architectural counters, as CPUID describes them. Zhaoxin has them too. */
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

/* perf's encodings with event 0 stand for the fixed counter of their unit mask, less one. */
#define PSEUDO_SLOTS		0x0400
#define PSEUDO_GUEST_LBR	0x1b00
#define EVENT_SLOTS		0x01a4

static bool narrow_writes __ro_after_init;

/* On a hybrid CPU this leaf gives what all types of core have in common. */
void __init pmcx_intel_caps(struct pmcx_info *caps)
{
	u64 capabilities = 0;
	u32 eax, ebx, ecx, edx;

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

/* The fixed counter that perf would give the event while that is free, or -1. */
int pmcx_intel_fixed_counter(const struct pmcx_event *event)
{
	const u32 config = event->config;

	if (!pmcx_caps.fixed_counters || event->type == PERF_TYPE_HW_CACHE)
		return -1;
	if (event->type == PERF_TYPE_HARDWARE)
		return config == PERF_COUNT_HW_INSTRUCTIONS ? 0 :
		       config == PERF_COUNT_HW_CPU_CYCLES ? 1 :
		       config == PERF_COUNT_HW_REF_CPU_CYCLES ? 2 : -1;
	if (!(config & ~ARCH_PERFMON_EVENTSEL_UMASK) && config >> 8 <= PMCX_FIXED_SLOTS)
		return (int)(config >> 8) - 1;
	return config == 0xc0 ? 0 : config == 0x3c ? 1 : -1;
}

bool pmcx_intel_fixed_is_free(unsigned int cpu, int counter)
{
	u64 control;

	return counter >= 0 &&
	       !rdmsrq_safe_on_cpu(cpu, MSR_ARCH_PERFMON_FIXED_CTR_CTRL, &control) &&
	       !pmcx_fixed_modes(control, counter);
}

/*
 * Returns false for an encoding that has no counter behind it. Slots move to a
 * general counter, since perf's top-down needs the fixed one, and resets it.
 */
bool pmcx_intel_check_raw(struct pmcx_event *event)
{
	const u64 code = event->config & INTEL_ARCH_EVENT_MASK;

	if (pmcx_caps.vendor != PMCX_VENDOR_INTEL)
		return true;
	if (code != PSEUDO_SLOTS)
		return code != PSEUDO_GUEST_LBR;

	event->config ^= PSEUDO_SLOTS ^ EVENT_SLOTS;
	if (pmcx_caps.features & PMCX_FEATURE_HYBRID)
		return event->type == PERF_TYPE_RAW;
	return pmcx_caps.fixed_counters > PMCX_FIXED_SLOTS;
}
