// SPDX-License-Identifier: LGPL-2.1-or-later
/* What differs between Zen 2, PerfMonV2 and Intel. */
#include <linux/perf_event.h>

#include "generic.h"
#include "pmu.h"

#define SELECT_EVENT		0xf000000ffULL
#define SELECT_INTERRUPT	(1ULL << 20)
#define SELECT_GUEST_ONLY	(1ULL << 40)
#define AMD_EVENT_FLOPS		0x003

static uint32_t address(const char *name)
{
	uint32_t msr = 0;

	pmcx_register_parse(name, &msr);
	return msr;
}

static void find_amd(struct lib_pmu *pmu)
{
	const bool legacy = pmu->info.counters <= 4 &&
			    !(pmu->info.features & PMCX_FEATURE_GLOBAL_CTL);

	pmu->select = address(legacy ? "PERF_LEGACY_CTL0" : "PERF_CTL0");
	pmu->counter = address(legacy ? "PERF_LEGACY_CTR0" : "PERF_CTR0");
	pmu->stride = legacy ? 1 : 2;
	pmu->control = address("PERF_CNTR_GLOBAL_CTL");
	pmu->status = address("PERF_CNTR_GLOBAL_STATUS");
	pmu->status_set = address("PERF_CNTR_GLOBAL_STATUS_SET");
	pmu->status_clear = address("PERF_CNTR_GLOBAL_STATUS_CLR");
}

static void find_intel(struct lib_pmu *pmu)
{
	pmu->select = address("PERFEVTSEL0");
	pmu->counter = address("A_PMC0");
	pmu->stride = 1;
	pmu->control = address("PERF_GLOBAL_CTRL");
	pmu->status = address("PERF_GLOBAL_STATUS");
	pmu->status_set = address("PERF_GLOBAL_STATUS_SET");
	pmu->status_clear = address("PERF_GLOBAL_OVF_CTRL");
}

int lib_pmu_find(int dev, struct lib_pmu *pmu)
{
	const int err = pmcx_info(dev, &pmu->info);

	if (err)
		return err;
	if (!(pmu->info.features & PMCX_FEATURE_PMU))
		return lib_refuse(-ENODEV, PMCX_REASON_NO_PMU);

	pmu->mask = UINT64_MAX >> (64 - pmu->info.counter_bits);
	pmu->origin = (pmu->mask + 1) / 4;
	if (pmu->info.vendor == PMCX_VENDOR_INTEL)
		find_intel(pmu);
	else
		find_amd(pmu);
	if (!(pmu->info.features & PMCX_FEATURE_GLOBAL_CTL))
		pmu->control = 0;
	return 0;
}

/* The CPU or the policy may lack Intel's wide addresses. The others take 31 bits and a sign. */
void lib_pmu_choose_counters(int dev, unsigned int cpu, struct lib_pmu *pmu)
{
	uint64_t writable;

	if (pmu->info.vendor == PMCX_VENDOR_INTEL &&
	    (pmcx_msr_query(dev, cpu, pmu->counter, 0, 0, &writable) || !writable)) {
		pmu->counter = address("PERFCTR0");
		pmu->origin = INT32_MAX;
	}
}

/* A Zen that is not known, and Hygon's, have the codes of the generation that they resemble. */
static char kind_of(const struct pmcx_info *info)
{
	const char kind = lib_amd_kind(info->family, info->model);

	if (info->vendor == PMCX_VENDOR_INTEL)
		return KIND_INTEL;
	if (kind == 'H')
		return '1';
	if (kind == '0' && info->family >= 0x17)
		return info->features & PMCX_FEATURE_GLOBAL_CTL ? '4' : '2';
	return kind;
}

/*
 * Guests are not excluded, though that is perf's default: AMD's bit for it counts
 * nothing while SVM is off, and Intel has none.
 */
int lib_pmu_encode(const struct lib_pmu *pmu, const struct pmcx_event *event, uint64_t *select)
{
	const bool guest_only = event->exclude & PMCX_EXCLUDE_HOST;

	*select = 0;
	if (event->type == PERF_TYPE_RAW)
		*select = event->config & ~(PMCX_PMC_USER | PMCX_PMC_KERNEL | SELECT_INTERRUPT);
	else if (event->type == PERF_TYPE_HARDWARE)
		*select = lib_generic_code(kind_of(&pmu->info), event->config);

	/* On Intel, event 0 is Linux's name for what only a fixed counter has. */
	if ((!*select && event->type != PERF_TYPE_RAW) || event->config1 || event->config2 ||
	    (pmu->info.vendor == PMCX_VENDOR_INTEL && (guest_only || !(*select & SELECT_EVENT)))) {
		lib_refuse(-ENOENT, PMCX_REASON_BAD_EVENT);
		return lib_reword(-ENOENT,
				  "not an event that a general core counter takes by its select alone; count it in a set");
	}
	*select |= (event->exclude & PMCX_EXCLUDE_USER ? 0 : PMCX_PMC_USER) |
		   (event->exclude & PMCX_EXCLUDE_KERNEL ? 0 : PMCX_PMC_KERNEL) |
		   (guest_only ? SELECT_GUEST_ONLY : 0);
	return 0;
}

/* An event that can exceed 15 a cycle takes an even counter and the next. */
bool lib_pmu_needs_merge(const struct lib_pmu *pmu, uint64_t select)
{
	return pmu->info.vendor == PMCX_VENDOR_AMD && pmu->info.family >= 0x17 &&
	       (select & SELECT_EVENT) == AMD_EVENT_FLOPS;
}
