/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_TALLY_H
#define PMCX_TALLY_H

#include "counter/line.h"
#include "counter/meter.h"
#include "counter/pool.h"

/* Time that was charged without a counter, as in struct pmcx_totals. */
struct pmcx_gap {
	atomic64_t missed;
	atomic64_t other_core;
};

/**
 * struct pmcx_tally - what has been charged to some tasks, or to one cgroup
 * @claim: the slots to charge
 * @sums: for one thread, which runs on one CPU at a time: a sum for each column
 * @cpu_sums: for anything else: such sums on each CPU
 * @view: the thread's mapped page, if it has one
 * @overwritten: a bit for each column whose counter another tool has written
 * @lossy: some of @gaps is not 0
 * @gaps: for each column
 *
 * Meters reach it under RCU.
 */
struct pmcx_tally {
	struct pmcx_claim *claim;
	u64 *sums;
	u64 __percpu *cpu_sums;
	struct pmcx_view *view;
	unsigned long overwritten;
	bool lossy;
	struct pmcx_gap gaps[];
};

struct pmcx_tally *pmcx_tally_alloc(struct pmcx_claim *claim, bool one_thread, gfp_t gfp);
void pmcx_tally_free(struct pmcx_tally *tally);
void pmcx_tally_miss(struct pmcx_tally *tally, const struct pmcx_meter *meter) __cold;
void pmcx_tally_read_gaps(const struct pmcx_tally *tally, struct pmcx_cell *cells);

static __always_inline void pmcx_tally_charge(struct pmcx_tally *tally,
					      const struct pmcx_meter *meter)
{
	const struct pmcx_claim *claim = tally->claim;
	u64 *sums = tally->sums ?: this_cpu_ptr(tally->cpu_sums);
	const u8 *slot = claim->columns, *end = slot + claim->nr_columns;

	/* The clock is last, so a reader never has the time without what was counted in it. */
	do {
		WRITE_ONCE(*sums, *sums + meter->gauges[*slot].delta);
		sums++;
	} while (++slot != end);

	if (unlikely(claim->slots & ~meter->live))
		pmcx_tally_miss(tally, meter);
}

/*
 * Sets the raw totals of a cell for each event: whole for a thread's tally, and
 * otherwise ready for pmcx_tally_add_cpu(). The cells were zeroed for this tally.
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
	} while (i);

	if (unlikely(READ_ONCE(tally->lossy)))
		pmcx_tally_read_gaps(tally, cells);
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
