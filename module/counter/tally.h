/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_TALLY_H
#define PMCX_TALLY_H

#include "line.h"
#include "meter.h"
#include "pool.h"

/**
 * struct pmcx_tally - what has been charged to some tasks, or to one cgroup
 * @claim: the slots to charge
 * @sums: for one thread, which runs on one CPU at a time: a sum for each column
 * @cpu_sums: for anything else: such sums on each CPU
 * @view: the thread's mapped page, if it has one
 * @lossy: some of @missed is not 0
 * @missed: for each column, the time that was charged without a counter
 *
 * Meters reach it under RCU.
 */
struct pmcx_tally {
	struct pmcx_claim *claim;
	u64 *sums;
	u64 __percpu *cpu_sums;
	struct pmcx_view *view;
	bool lossy;
	atomic64_t missed[];
};

struct pmcx_tally *pmcx_tally_alloc(struct pmcx_claim *claim, bool one_thread);
void pmcx_tally_free(struct pmcx_tally *tally);
void pmcx_tally_miss(struct pmcx_tally *tally, const struct pmcx_meter *meter) __cold;

static __always_inline void pmcx_tally_charge(struct pmcx_tally *tally,
					      const struct pmcx_meter *meter)
{
	const struct pmcx_claim *claim = tally->claim;
	u64 *sums = tally->sums ?: this_cpu_ptr(tally->cpu_sums);
	unsigned long column = claim->nr_columns;

	do {
		column--;
		sums[column] += meter->gauges[claim->columns[column]].delta;
	} while (column);

	if (unlikely(claim->slots & ~meter->live))
		pmcx_tally_miss(tally, meter);
}

/*
 * Sets the raw totals of a cell for each event: whole for a thread's tally, and
 * otherwise ready for pmcx_tally_add_cpu().
 */
static __always_inline void pmcx_tally_read(const struct pmcx_tally *tally,
					    struct pmcx_cell *cells)
{
	const u64 *sums = tally->sums;
	unsigned long i = tally->claim->nr_columns - 1;
	const u64 time = sums ? READ_ONCE(sums[i]) : 0;

	do {
		i--;
		cells[i].raw.value = sums ? READ_ONCE(sums[i]) : 0;
		cells[i].raw.enabled = time;
		cells[i].raw.missed = atomic64_read(&tally->missed[i]);
	} while (i);
}

static __always_inline void pmcx_tally_add_cpu(const struct pmcx_tally *tally, unsigned int cpu,
					       struct pmcx_cell *cells)
{
	const u64 *sums = per_cpu_ptr(tally->cpu_sums, cpu);
	unsigned long i = tally->claim->nr_columns - 1;
	const u64 time = READ_ONCE(sums[i]);

	do {
		i--;
		cells[i].raw.value += READ_ONCE(sums[i]);
		cells[i].raw.enabled += time;
	} while (i);
}

#endif
