/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_ACCOUNT_H
#define PMCX_ACCOUNT_H

#include "counter/pool.h"
#include "counter/set.h"
#include "counter/switch.h"

/* Time that was charged without a counter, as in struct pmcx_totals. */
struct pmcx_gap {
	atomic64_t missed;
	atomic64_t other_core;
};

/**
 * struct pmcx_account - what has been charged to some tasks, or to one cgroup
 * @claim: the slots to charge
 * @sums: for one thread, which runs on one CPU at a time: a sum for each event
 * @cpu_sums: for anything else: such sums on each CPU
 * @userpage: the thread's mapped page, if it has one
 * @overwritten: a bit for each event whose counter another tool has written
 * @lossy: some of @gaps is not 0
 * @gaps: for each event
 *
 * The switch probe reaches it under RCU.
 */
struct pmcx_account {
	struct pmcx_claim *claim;
	u64 *sums;
	u64 __percpu *cpu_sums;
	struct pmcx_userpage *userpage;
	unsigned long overwritten;
	bool lossy;
	struct pmcx_gap gaps[];
};

struct pmcx_account *pmcx_account_alloc(struct pmcx_claim *claim, bool one_thread, gfp_t gfp);
void pmcx_account_free(struct pmcx_account *account);
void pmcx_account_miss(struct pmcx_account *account, const struct pmcx_cpu_state *state) __cold;
void pmcx_account_read_gaps(const struct pmcx_account *account, struct pmcx_row_count *counts);

static __always_inline void pmcx_account_charge(struct pmcx_account *account,
						const struct pmcx_cpu_state *state)
{
	const struct pmcx_claim *claim = account->claim;
	u64 *sums = account->sums ?: this_cpu_ptr(account->cpu_sums);
	const u8 *slot = claim->slot_of, *end = slot + claim->nr_sums;

	/* The clock is last, so a reader never has the time without what was counted in it. */
	do {
		WRITE_ONCE(*sums, *sums + state->counters[*slot].delta);
		sums++;
	} while (++slot != end);

	if (unlikely(claim->slots & ~state->live))
		pmcx_account_miss(account, state);
}

/*
 * Sets the raw totals of a count for each event: whole for a thread's account, and
 * otherwise ready for pmcx_account_add_cpu(). The counts were zeroed for this account.
 */
static inline void pmcx_account_read(const struct pmcx_account *account,
				     struct pmcx_row_count *counts)
{
	const u64 *sums = account->sums;
	unsigned long i = account->claim->nr_sums - 1;
	const u64 time = sums ? READ_ONCE(sums[i]) : 0;

	do {
		i--;
		counts[i].raw.value = sums ? READ_ONCE(sums[i]) : 0;
		counts[i].raw.enabled = time;
	} while (i);

	if (unlikely(READ_ONCE(account->lossy)))
		pmcx_account_read_gaps(account, counts);
}

static inline void pmcx_account_add_cpu(const struct pmcx_account *account, unsigned int cpu,
					struct pmcx_row_count *counts)
{
	const u64 *sums = per_cpu_ptr(account->cpu_sums, cpu);
	unsigned long i = account->claim->nr_sums - 1;
	const u64 time = READ_ONCE(sums[i]);

	do {
		i--;
		counts[i].raw.value += READ_ONCE(sums[i]);
		counts[i].raw.enabled += time;
	} while (i);
}

#endif
