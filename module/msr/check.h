/* SPDX-License-Identifier: GPL-2.0 */
/* The one check that every path to a register passes. */
#ifndef PMCX_CHECK_H
#define PMCX_CHECK_H

#include <linux/nospec.h>

#include "catalogue.h"
#include "client.h"
#include "plan.h"
#include "policy.h"

bool pmcx_listed(const struct pmcx_client *client, u32 msr, u64 *write_mask);

/*
 * Whether @client may read @msr, whose description is @reg. If so, and unless it
 * is NULL, @writable gets the bits that it may write. Preemption is off.
 */
static __always_inline bool pmcx_may_read(const struct pmcx_client *client,
					  const struct pmcx_reg *reg, u32 msr, u64 *writable)
{
	const u32 reach = READ_ONCE(client->reach);
	bool readable = reach & reg->readers;
	u64 limit = U64_MAX, granted = 0;

	if (!reg->present || (READ_ONCE(client->has_list) && !pmcx_listed(client, msr, &limit)))
		return false;

	if (reach & reg->readers && reach & PMCX_RIGHT_RAWIO) {
		granted = U64_MAX;
	} else if (!readable || writable) {
		const struct pmcx_policy *site = rcu_dereference_sched(pmcx_site);

		readable |= site && pmcx_rules_find(site->rules, msr, client->cred, &granted);
	}
	if (writable)
		*writable = client->read_only ? 0 : reg->ceiling & granted & limit;
	return readable;
}

static inline bool pmcx_may_use_cpu(const struct pmcx_client *client, unsigned int cpu)
{
	return cpu < nr_cpu_ids &&
	       cpumask_test_cpu(array_index_nospec(cpu, nr_cpu_ids), client->cpus);
}

u64 pmcx_writable(const struct pmcx_client *client, u32 msr);
int pmcx_step_check(const struct pmcx_client *client, struct pmcx_step *step,
		    struct pmcx_refusal *why);
int pmcx_step_check_keep(const struct pmcx_client *client, const struct pmcx_step *step, bool keep,
			 struct pmcx_refusal *why);
bool pmcx_step_allowed(const struct pmcx_client *client, const struct pmcx_step *step);

int pmcx_deny_read(const struct pmcx_client *client, const struct pmcx_step *step,
		   struct pmcx_refusal *why);
int pmcx_deny(const struct pmcx_step *step, enum pmcx_reason reason, u64 detail,
	      struct pmcx_refusal *why);

#endif
