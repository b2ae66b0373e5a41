/* SPDX-License-Identifier: GPL-2.0 */
/* Shared by hold.c, which keeps the records, and restore.c, which has their values put back. */
#ifndef PMCX_HELD_H
#define PMCX_HELD_H

#include <linux/xarray.h>

#include "catalogue.h"
#include "client.h"

/**
 * struct pmcx_held - one instance of a register that a client has written
 * @node: in pmcx_holds
 * @client: the holder. Its descendants may have later records of the instance
 * @reg: describes @msr
 * @msr: the address
 * @cpu: where it was first written
 * @domain: of @cpu. With an unknown one, each CPU has a record, and any of them
 *	may be of the same instance
 * @fresh: made by the request in progress
 * @busy: that request writes it, so @last is out of date
 * @parked: undone until its CPU or the machine is back
 * @marked: about to be undone, or applied again
 * @judged: marked, and @mask and @resume are up to date
 * @ending: marked, and then freed
 * @mask: the bits that were written, and that nobody else is known to have changed
 * @skipped: those let go when it was judged, which do not have the old value either
 * @old: what they were before
 * @last: what pmcx last made them, and what the other bits were then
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
	bool marked;
	bool judged;
	bool ending;
	u64 mask;
	u64 skipped;
	u64 old;
	u64 last;
	u64 resume;
	struct rcu_head rcu;
};

/* By key_of(). */
extern struct xarray pmcx_hold_index;

static inline unsigned long key_of(u32 msr, u32 domain, u32 depth)
{
	return (unsigned long)msr << 32 | (u32)(domain * (PMCX_MAX_DEPTH + 1) + depth);
}

#define for_each_held_in(msr, domain, key, held) \
	xa_for_each_range(&pmcx_hold_index, key, held, key_of(msr, domain, 0), \
			  key_of(msr, domain, PMCX_MAX_DEPTH))

/* All records that may be of the instance of @reg in @in. */
#define for_each_held_like(reg, msr, in, key, held) \
	xa_for_each_range(&pmcx_hold_index, key, held, \
			  key_of(msr, (reg)->domain == PMCX_DOMAIN_UNKNOWN ? 0 : (in), 0), \
			  (reg)->domain == PMCX_DOMAIN_UNKNOWN ? key_of(msr, 0, 0) | U32_MAX : \
								 key_of(msr, in, PMCX_MAX_DEPTH))

/* @except is a CPU that is going offline, or PMCX_NO_CPU. */
unsigned int pmcx_held_cpu(const struct pmcx_held *held, unsigned int except);
bool pmcx_held_undo(struct pmcx_held *held);
void pmcx_held_resume(struct pmcx_held *held, unsigned int cpu);

#endif
