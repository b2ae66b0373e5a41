// SPDX-License-Identifier: GPL-2.0
/* What this machine can count. */
#include <linux/cache.h>
#include <asm/cpufeature.h>

#include "caps.h"
#include "client.h"
#include "counter/counter.h"

struct pmcx_info pmcx_caps __ro_after_init;

void __init pmcx_caps_init(void)
{
	pmcx_caps.family = boot_cpu_data.x86;
	pmcx_caps.model = boot_cpu_data.x86_model;

	switch (boot_cpu_data.x86_vendor) {
	case X86_VENDOR_AMD:
	case X86_VENDOR_HYGON:
		pmcx_amd_caps(&pmcx_caps);
		break;
	case X86_VENDOR_INTEL:
		pmcx_caps.vendor = PMCX_VENDOR_INTEL;
		fallthrough;
	default:
		pmcx_intel_caps(&pmcx_caps);
	}

	if (boot_cpu_has(X86_FEATURE_HYPERVISOR))
		pmcx_caps.features |= PMCX_FEATURE_HYPERVISOR;
}

/* perf has tried the counters at boot, and has the last word. */
void __init pmcx_caps_set_pmu(bool works)
{
	if (works) {
		pmcx_caps.features |= PMCX_FEATURE_PMU;
		if (IS_ENABLED(CONFIG_USER_RETURN_NOTIFIER))
			pmcx_caps.features |= PMCX_FEATURE_USER_READ;
	} else if (pmcx_amd_counters_are_legacy()) {
		pmcx_caps.counters = 0;
		pmcx_caps.counter_bits = 0;
	}
}

/* That perf loads into a counter at once. A longer one takes several silent reloads. */
u64 pmcx_longest_period(void)
{
	return BIT_ULL(pmcx_intel_narrow_writes() ? 31 : pmcx_caps.counter_bits - 1) - 1;
}

long pmcx_info_ioctl(void *object, void *request)
{
	struct pmcx_info *info = request;
	const struct pmcx_header header = info->header;

	*info = pmcx_caps;
	info->header = header;
	info->rights = pmcx_client_rights(object);
	pmcx_counter_info(info);
	return 0;
}
