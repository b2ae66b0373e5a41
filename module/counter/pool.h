/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_POOL_H
#define PMCX_POOL_H

#include <linux/cpumask.h>
#include <linux/pmcx.h>

struct pmcx_spec;

/**
 * struct pmcx_claim - one set's share of the pool
 * @slots: those that it uses
 * @nr_columns: one for each event, and last the clock
 * @columns: the slot of each; an event that the pool cannot run has the clock's
 * @follows: it takes in any CPU where its tasks turn up
 * @cpus: where it holds counters
 * @wanted: @cpus and those about to be added; meters set bits atomically
 * @node: among all claims
 *
 * pmcx_pool_lock guards @cpus and @node. Meters reach the rest under RCU.
 */
struct pmcx_claim {
	u32 slots;
	u32 nr_columns;
	u8 columns[PMCX_MAX_EVENTS + 1];
	bool follows;
	struct cpumask *cpus;
	struct cpumask *wanted;
	struct list_head node;
};

struct pmcx_claim *pmcx_pool_claim(const struct pmcx_spec *specs, unsigned int nr,
				   const struct cpumask *cpus, bool follows,
				   struct pmcx_refusal *why);
void pmcx_pool_release(struct pmcx_claim *claim);

/* From any context. */
bool pmcx_claim_extend(struct pmcx_claim *claim, unsigned int cpu);
void pmcx_pool_kick(void);

void pmcx_pool_info(struct pmcx_info *info);
void pmcx_pool_init(void);
void pmcx_pool_exit(void);

#endif
