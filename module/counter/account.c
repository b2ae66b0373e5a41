// SPDX-License-Identifier: GPL-2.0
/* The sums that context switches charge. */
#include <linux/slab.h>

#include "counter/account.h"
#include "counter/event.h"

struct pmcx_account *pmcx_account_alloc(struct pmcx_claim *claim, bool one_thread, gfp_t gfp)
{
	const size_t size = claim->nr_sums * sizeof(u64);
	struct pmcx_account *account;

	account = kzalloc(struct_size(account, gaps, claim->nr_sums) + (one_thread ? size : 0),
			  gfp);
	if (!account)
		return NULL;

	account->claim = claim;
	if (one_thread) {
		account->sums = (u64 *)&account->gaps[claim->nr_sums];
		return account;
	}
	account->cpu_sums = __alloc_percpu_gfp(size, sizeof(u64), gfp);
	if (account->cpu_sums)
		return account;
	kfree(account);
	return NULL;
}

void pmcx_account_free(struct pmcx_account *account)
{
	if (account)
		free_percpu(account->cpu_sums);
	kfree(account);
}

void pmcx_account_miss(struct pmcx_account *account, const struct pmcx_cpu_state *state)
{
	const u64 time = state->counters[PMCX_SLOT_CLOCK].delta;
	const unsigned int cpu = smp_processor_id();
	struct pmcx_claim *claim = account->claim;
	unsigned int i;

	if (!pmcx_claim_extend(claim, cpu))
		return;
	for (i = 0; i < claim->nr_sums - 1; i++) {
		const unsigned int slot = claim->slot_of[i];

		if (state->live & BIT_ULL(slot))
			continue;
		atomic64_add(time, &account->gaps[i].missed);
		if (claim->only_pmus[i] && claim->only_pmus[i] != pmcx_core_pmu_of(cpu))
			atomic64_add(time, &account->gaps[i].other_core);
		if (state->counters[slot].overwrite > claim->overwrite)
			set_bit(i, &account->overwritten);
	}
	WRITE_ONCE(account->lossy, true);
}

void pmcx_account_read_gaps(const struct pmcx_account *account, struct pmcx_row_count *counts)
{
	unsigned int i;

	for (i = 0; i < account->claim->nr_sums - 1; i++) {
		counts[i].raw.missed = atomic64_read(&account->gaps[i].missed);
		counts[i].raw.other_core = atomic64_read(&account->gaps[i].other_core);
		if (test_bit(i, &account->overwritten))
			counts[i].status |= PMCX_COUNT_OVERWRITTEN;
	}
}
