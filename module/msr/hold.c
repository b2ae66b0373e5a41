// SPDX-License-Identifier: GPL-2.0
/* Holds: the first writer of a register has it, until its writes are undone. */
#include <linux/slab.h>

#include "check.h"
#include "hardware.h"
#include "held.h"
#include "hold.h"
#include "lock.h"

/* By first write. */
static LIST_HEAD(pmcx_holds);
DEFINE_XARRAY_FLAGS(pmcx_hold_index, XA_FLAGS_ACCOUNT);

static struct pmcx_held *held_at(const struct pmcx_reg *reg, u32 msr, unsigned int cpu)
{
	return xa_load(&pmcx_hold_index, key_of(msr, pmcx_reg_domain(reg, cpu)));
}

static void held_free(struct pmcx_held *held)
{
	xa_erase(&pmcx_hold_index, key_of(held->msr, held->domain));
	list_del(&held->node);
	kfree_rcu(held, rcu);
}

int pmcx_hold_check(const struct pmcx_client *client, const struct pmcx_step *step,
		    struct pmcx_refusal *why)
{
	unsigned long key = key_of(step->op.msr, 0);
	const struct pmcx_held *held;

	if (step->reg->domain == PMCX_DOMAIN_UNKNOWN)
		held = xa_find(&pmcx_hold_index, &key, key_of(step->op.msr, U32_MAX), XA_PRESENT);
	else
		held = held_at(step->reg, step->op.msr, step->op.cpu);

	if (held && held->client != client)
		return pmcx_deny(step, PMCX_REASON_HELD, pid_vnr(held->client->writer), why);
	return 0;
}

/* Gives a step that has passed pmcx_hold_check() its record. A kept one makes none. */
int pmcx_hold_claim(struct pmcx_client *client, struct pmcx_step *step, bool keep)
{
	struct pmcx_held *held;
	int err;

	step->held = held_at(step->reg, step->op.msr, step->op.cpu);
	if (step->held)
		WRITE_ONCE(step->held->busy, true);
	if (step->held || keep)
		return 0;

	held = kmalloc(sizeof(*held), GFP_KERNEL_ACCOUNT);
	if (!held)
		return -ENOMEM;
	*held = (struct pmcx_held){
		.client	= client,
		.reg	= step->reg,
		.msr	= step->op.msr,
		.cpu	= step->op.cpu,
		.domain	= pmcx_reg_domain(step->reg, step->op.cpu),
		.fresh	= true,
	};
	err = xa_insert(&pmcx_hold_index, key_of(held->msr, held->domain), held,
			GFP_KERNEL_ACCOUNT);
	if (err) {
		kfree(held);
		return err;
	}
	list_add_tail(&held->node, &pmcx_holds);
	step->held = held;
	return 0;
}

void pmcx_hold_record(const struct pmcx_step *step, bool keep)
{
	struct pmcx_held *held = step->held;
	const u64 written = step->allowed & pmcx_reg_steady(step->reg);
	const u64 first = written & ~held->mask;

	held->old = (held->old & ~first) | (step->old & first);
	WRITE_ONCE(held->last, (held->last & ~written) | (step->now & written));
	WRITE_ONCE(held->mask, keep ? held->mask & ~written : held->mask | written);
	held->fresh = false;
}

/* Ends a step's claim, whether the request has succeeded or not. */
void pmcx_hold_unclaim(const struct pmcx_step *step)
{
	WRITE_ONCE(step->held->busy, false);
}

/* Frees the holds that a failed request has made. */
void pmcx_holds_abandon(void)
{
	struct pmcx_held *held, *prev;

	list_for_each_entry_safe_reverse(held, prev, &pmcx_holds, node) {
		if (!held->fresh)
			break;
		held_free(held);
	}
}

bool pmcx_hold_intact(const struct pmcx_reg *reg)
{
	const struct pmcx_held *held = held_at(reg, reg->msr, smp_processor_id());
	u64 value;

	if (!held || READ_ONCE(held->busy))
		return true;
	return pmcx_rdmsr(reg->msr, &value) &&
	       !((value ^ READ_ONCE(held->last)) & READ_ONCE(held->mask));
}

/* None is freed before all are undone, because undoing one looks at the others. */
static void end_marked(struct pmcx_refusal *report)
{
	struct pmcx_held *held, *next;

	list_for_each_entry_reverse(held, &pmcx_holds, node)
		if (held->ending)
			pmcx_held_undo(held, report);
	list_for_each_entry_safe(held, next, &pmcx_holds, node) {
		if (held->ending)
			held_free(held);
		cond_resched();
	}
}

/* @classes has a bit for each enum pmcx_lease. */
void pmcx_holds_end(const struct pmcx_client *client, unsigned int classes,
		    struct pmcx_refusal *report)
{
	struct pmcx_held *held;

	list_for_each_entry(held, &pmcx_holds, node)
		held->ending = held->client == client && classes & BIT(held->reg->lease);
	end_marked(report);
}

/* Ends what @client, or with NULL any client, may no longer write. */
void pmcx_holds_end_withdrawn(const struct pmcx_client *client)
{
	struct pmcx_held *held;

	list_for_each_entry(held, &pmcx_holds, node) {
		if (!client || held->client == client) {
			const u64 writable = pmcx_writable(held->client, held->msr);

			held->ending = !writable || held->mask & ~writable ||
				       !pmcx_may_use_cpu(held->client, held->cpu);
		}
		cond_resched();
	}
	end_marked(NULL);
}

/* Undoes what would be out of reach without @cpu, or PMCX_ALL_CPUS. */
void pmcx_holds_park(int cpu)
{
	struct pmcx_held *held;

	list_for_each_entry_reverse(held, &pmcx_holds, node) {
		if (held->parked || (cpu != PMCX_ALL_CPUS && !pmcx_held_depends_on(held, cpu)))
			continue;
		pmcx_held_undo(held, NULL);
		held->parked = true;
	}
}

void pmcx_holds_unpark(void)
{
	struct pmcx_held *held;

	list_for_each_entry(held, &pmcx_holds, node) {
		if (held->parked && pmcx_held_resume(held))
			held->parked = false;
		cond_resched();
	}
}

/* A holder whose last writer was @pid, or with 0 any holder; else NULL. */
struct pmcx_client *pmcx_holds_writer(pid_t pid)
{
	const struct pmcx_held *held;

	list_for_each_entry(held, &pmcx_holds, node)
		if (!pid || pid_vnr(held->client->writer) == pid)
			return held->client;
	return NULL;
}

/* Returns how many there are, and fills in as many as there is @room for. */
u32 pmcx_holds_list(struct pmcx_hold *holds, u32 room)
{
	const struct pmcx_held *held;
	u32 nr = 0;

	list_for_each_entry(held, &pmcx_holds, node) {
		if (nr < room)
			holds[nr] = (struct pmcx_hold){
				.pid	= pid_vnr(held->client->writer),
				.msr	= held->msr,
				.cpu	= held->cpu,
				.mask	= held->mask,
			};
		nr++;
	}
	return nr;
}
