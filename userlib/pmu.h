/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where a CPU has its core counters, and how it encodes events. */
#ifndef LIBPMCX_PMU_H
#define LIBPMCX_PMU_H

#include "msr.h"

#define SELECT_ENABLE	(1ULL << 22)
#define SELECT_MERGE	0xf004000ffULL	/* makes a counter the upper half of the one before */

/**
 * struct lib_pmu - the general core counters of this machine
 * @info: from the module
 * @select: the address of the first event select
 * @counter: and of the first counter
 * @stride: between those of one counter and the next
 * @control: the global one; 0 without it, and then also without the next three
 * @status: of overflows
 * @status_set: sets bits of that
 * @status_clear: clears them
 * @mask: the bits of a counter
 * @origin: where a counter starts. The module can tell that a counter was
 *	zeroed from outside only while it stays below what it held before
 */
struct lib_pmu {
	struct pmcx_info info;
	uint32_t select;
	uint32_t counter;
	uint32_t stride;
	uint32_t control;
	uint32_t status;
	uint32_t status_set;
	uint32_t status_clear;
	uint64_t mask;
	uint64_t origin;
};

int lib_pmu_find(int dev, struct lib_pmu *pmu);
void lib_pmu_choose_counters(int dev, unsigned int cpu, struct lib_pmu *pmu);
int lib_pmu_encode(const struct lib_pmu *pmu, const struct pmcx_event *event, uint64_t *select);
bool lib_pmu_needs_merge(const struct lib_pmu *pmu, uint64_t select);

#endif
