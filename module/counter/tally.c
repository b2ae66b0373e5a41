// SPDX-License-Identifier: GPL-2.0
/* The sums that meters charge. */
#include <linux/slab.h>

#include "counter/cores.h"
#include "counter/tally.h"

struct pmcx_tally *pmcx_tally_alloc(struct pmcx_claim *claim, bool one_thread, gfp_t gfp)
{
	const size_t size = claim->nr_columns * sizeof(u64);
	struct pmcx_tally *tally;

	tally = kzalloc(struct_size(tally, gaps, claim->nr_columns) + (one_thread ? size : 0), gfp);
	if (!tally)
		return NULL;

	tally->claim = claim;
	if (one_thread) {
		tally->sums = (u64 *)&tally->gaps[claim->nr_columns];
		return tally;
	}
	tally->cpu_sums = __alloc_percpu_gfp(size, sizeof(u64), gfp);
	if (tally->cpu_sums)
		return tally;
	kfree(tally);
	return NULL;
}

void pmcx_tally_free(struct pmcx_tally *tally)
{
	if (tally)
		free_percpu(tally->cpu_sums);
	kfree(tally);
}

void pmcx_tally_miss(struct pmcx_tally *tally, const struct pmcx_meter *meter)
{
	const u64 time = meter->gauges[PMCX_SLOT_CLOCK].delta;
	const unsigned int cpu = smp_processor_id();
	struct pmcx_claim *claim = tally->claim;
	unsigned int column;

	if (!pmcx_claim_extend(claim, cpu))
		return;
	for (column = 0; column < claim->nr_columns - 1; column++) {
		const unsigned int slot = claim->columns[column];

		if (meter->live & BIT_ULL(slot))
			continue;
		atomic64_add(time, &tally->gaps[column].missed);
		if (claim->only_pmus[column] && claim->only_pmus[column] != pmcx_core_pmu_of(cpu))
			atomic64_add(time, &tally->gaps[column].other_core);
		if (meter->gauges[slot].overwrite > claim->overwrite)
			set_bit(column, &tally->overwritten);
	}
	WRITE_ONCE(tally->lossy, true);
}

void pmcx_tally_read_gaps(const struct pmcx_tally *tally, struct pmcx_cell *cells)
{
	unsigned int i;

	for (i = 0; i < tally->claim->nr_columns - 1; i++) {
		cells[i].raw.missed = atomic64_read(&tally->gaps[i].missed);
		cells[i].raw.other_core = atomic64_read(&tally->gaps[i].other_core);
		if (test_bit(i, &tally->overwritten))
			cells[i].status |= PMCX_COUNT_OVERWRITTEN;
	}
}
