// SPDX-License-Identifier: GPL-2.0
/* The sums that meters charge. */
#include <linux/slab.h>

#include "tally.h"

struct pmcx_tally *pmcx_tally_alloc(struct pmcx_claim *claim, bool one_thread)
{
	const size_t size = claim->nr_columns * sizeof(u64);
	struct pmcx_tally *tally;

	tally = kzalloc(sizeof(*tally) + (one_thread ? 2 : 1) * size, GFP_KERNEL_ACCOUNT);
	if (!tally)
		return NULL;

	tally->claim = claim;
	if (one_thread) {
		tally->sums = (u64 *)&tally->missed[claim->nr_columns];
		return tally;
	}
	tally->cpu_sums = __alloc_percpu_gfp(size, sizeof(u64), GFP_KERNEL_ACCOUNT);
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
	struct pmcx_claim *claim = tally->claim;
	unsigned int column;

	if (!pmcx_claim_extend(claim, smp_processor_id()))
		return;
	for (column = 0; column < claim->nr_columns; column++)
		if (!(meter->live & BIT(claim->columns[column])))
			atomic64_add(meter->gauges[PMCX_SLOT_CLOCK].delta, &tally->missed[column]);
	WRITE_ONCE(tally->lossy, true);
}
