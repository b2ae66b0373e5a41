/* SPDX-License-Identifier: GPL-2.0 */
/* Shared by hold.c, which keeps the records, and restore.c, which has their values put back. */
#ifndef PMCX_HELD_H
#define PMCX_HELD_H

#include <linux/xarray.h>

#include "catalogue.h"

/**
 * struct pmcx_held - one instance of a register that a client has written
 * @node: in pmcx_holds
 * @client: the holder
 * @reg: describes @msr
 * @msr: the address
 * @cpu: where it was first written
 * @domain: of @cpu. With an unknown one, each CPU has a record, and all records
 *	of the address belong to one client
 * @fresh: made by the request in progress
 * @busy: that request writes it, so @last is out of date
 * @parked: undone until its CPU or the machine is back
 * @ending: being undone, and then freed
 * @mask: the bits that were written
 * @old: what they were before
 * @last: what pmcx last made them
 * @resume: what they are to be after @parked
 * @rcu: pmcx_hold_intact() takes no lock
 *
 * pmcx_write_lock() guards it.
 */
struct pmcx_held {
	struct list_head node;
	struct pmcx_client *client;
	const struct pmcx_reg *reg;
	u32 msr;
	u32 cpu;
	u32 domain;
	bool fresh;
	bool busy;
	bool parked;
	bool ending;
	u64 mask;
	u64 old;
	u64 last;
	u64 resume;
	struct rcu_head rcu;
};

/* By key_of(). */
extern struct xarray pmcx_hold_index;

static inline unsigned long key_of(u32 msr, u32 domain)
{
	return (unsigned long)msr << 32 | domain;
}

bool pmcx_held_depends_on(const struct pmcx_held *held, unsigned int cpu);
void pmcx_held_undo(struct pmcx_held *held, struct pmcx_refusal *report);
bool pmcx_held_resume(struct pmcx_held *held);

#endif
