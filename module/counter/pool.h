/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_POOL_H
#define PMCX_POOL_H

#include <linux/cpumask.h>
#include <linux/pmcx.h>

struct pmcx_spec;

/**
 * struct pmcx_claim - one set's share of the pool
 * @slots: those that it uses
 * @nr_sums: in its accounts: one for each event, and last the clock
 * @slot_of: each of those; an event that the pool cannot run has the clock's
 * @only_pmus: of each event, as in struct pmcx_spec
 * @overwrite: the number of the last one before it was made
 * @follows: it is for tasks, and takes in any of @allowed where they turn up
 * @allowed: the CPUs that it may have
 * @cpus: where it holds counters
 * @wanted: @cpus and those about to be added; probes set bits atomically
 * @node: among all claims
 *
 * pmcx_pool_lock guards @cpus, @node and changes of @allowed. The switch probe reaches the rest
 * under RCU.
 */
struct pmcx_claim {
	u64 slots;
	u32 nr_sums;
	u8 slot_of[PMCX_MAX_EVENTS + 1];
	u16 only_pmus[PMCX_MAX_EVENTS];
	u64 overwrite;
	bool follows;
	struct cpumask *allowed;
	struct cpumask *cpus;
	struct cpumask *wanted;
	struct list_head node;
};

/* Without counters. Its accounts only show how long tasks ran on cores that lack an event. */
struct pmcx_claim *pmcx_claim_alloc(const struct pmcx_spec *specs, unsigned int nr);

/* @follow is NULL, or the CPUs to which the claim may follow its tasks. */
struct pmcx_claim *pmcx_pool_claim(const struct pmcx_spec *specs, unsigned int nr,
				   const struct cpumask *cpus, const struct cpumask *follow,
				   struct pmcx_refusal *why);
void pmcx_pool_confine(struct pmcx_claim *claim, const struct cpumask *allowed);
void pmcx_pool_release(struct pmcx_claim *claim);

/* From any context. */
bool pmcx_claim_extend(struct pmcx_claim *claim, unsigned int cpu);
void pmcx_pool_request_repair(void);

/* When this returns, the pool has given back what is over the budget. */
void pmcx_pool_set_budget(u32 counters);

void pmcx_pool_info(struct pmcx_info *info);
int pmcx_pool_init(void);
void pmcx_pool_exit(void);

#endif
