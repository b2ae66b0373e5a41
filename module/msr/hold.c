// SPDX-License-Identifier: GPL-2.0
/* Holds: the first writer of a register has it, until its writes are undone. */
#include <linux/security.h>
#include <linux/slab.h>

#include "check.h"
#include "hardware.h"
#include "held.h"
#include "hold.h"
#include "holders.h"
#include "lease.h"
#include "lock.h"
#include "undo.h"

/* By first write. */
static LIST_HEAD(pmcx_holds);
DEFINE_XARRAY_FLAGS(pmcx_hold_index, XA_FLAGS_ACCOUNT);

static unsigned long key_for(const struct pmcx_held *held)
{
	return key_of(held->msr, held->domain, held->client->depth);
}

static void held_free(struct pmcx_held *held)
{
	xa_erase(&pmcx_hold_index, key_for(held));
	list_del(&held->node);
	kfree_rcu(held, rcu);
}

/* A client may write over what its ancestors hold, and over nobody else's. */
int pmcx_hold_check(const struct pmcx_client *client, const struct pmcx_step *step,
		    struct pmcx_refusal *why)
{
	const u32 domain = pmcx_reg_domain(step->reg, step->op.cpu);
	const struct pmcx_held *held;
	unsigned long key;

	/* Only a descendant can have come after the client's own record. */
	held = xa_load(&pmcx_hold_index, key_of(step->op.msr, domain, client->depth));
	if (held && held->client == client && !READ_ONCE(client->nr_children))
		return 0;

	for_each_held_like(step->reg, step->op.msr, domain, key, held)
		if (!pmcx_client_within(client, held->client))
			return pmcx_deny(step, PMCX_REASON_HELD, pmcx_holder_pid(held->client),
					 why);
	return 0;
}

/* Gives a step that has passed pmcx_hold_check() its record. A kept one makes none. */
int pmcx_hold_claim(struct pmcx_client *client, struct pmcx_step *step, bool keep)
{
	const u32 domain = pmcx_reg_domain(step->reg, step->op.cpu);
	struct pmcx_held *held;
	int err;

	step->held = xa_load(&pmcx_hold_index, key_of(step->op.msr, domain, client->depth));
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
		.domain	= domain,
		.fresh	= true,
		.busy	= true,
	};
	err = xa_insert(&pmcx_hold_index, key_for(held), held, GFP_KERNEL_ACCOUNT);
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
	const u64 first = written & ~held->mask, earlier = held->mask & ~written;

	/* A leased register that is written again is good again. */
	if ((step->old ^ held->last) & held->mask && !held->reg->lease &&
	    held->reg->domain != PMCX_DOMAIN_UNKNOWN)
		pmcx_lose(held->client, PMCX_LEASE_NONE, held->msr, PMCX_REASON_CHANGED);
	held->old = (held->old & ~first) | (step->old & first);
	WRITE_ONCE(held->last, (held->last & earlier) | (step->now & ~earlier));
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
	const u32 domain = pmcx_reg_domain(reg, smp_processor_id());
	const struct pmcx_held *held, *top = NULL;
	unsigned long key;
	u64 value;

	for_each_held_in(reg->msr, domain, key, held)
		top = held;
	if (!top || READ_ONCE(top->busy) || READ_ONCE(top->marked) || READ_ONCE(top->parked))
		return true;
	return pmcx_rdmsr(reg->msr, &value) &&
	       !((value ^ READ_ONCE(top->last)) & READ_ONCE(top->mask));
}

/*
 * A register's history unwinds only from its end. So whatever may have been
 * written over @held is undone with it, and applied again afterwards.
 */
static void mark(struct pmcx_held *held)
{
	struct pmcx_held *other;
	unsigned long key;

	if (held->marked)
		return;
	WRITE_ONCE(held->marked, true);
	for_each_held_like(held->reg, held->msr, held->domain, key, other)
		if (!other->parked && other->client->depth >= held->client->depth)
			WRITE_ONCE(other->marked, true);
}

/* A @loss is what the holder is told. */
static void mark_end(struct pmcx_held *held, enum pmcx_reason loss)
{
	if (loss)
		pmcx_lose(held->client, held->reg->lease, held->msr, loss);
	held->ending = true;
	mark(held);
}

static void undo_marked(void)
{
	struct pmcx_held *held;

	list_for_each_entry_reverse(held, &pmcx_holds, node) {
		if (held->marked && !held->parked)
			WRITE_ONCE(held->parked, pmcx_held_undo(held));
		cond_resched();
	}
}

static void resume(struct pmcx_held *held, unsigned int except)
{
	const unsigned int cpu = pmcx_held_cpu(held, except);

	if (cpu >= nr_cpu_ids)
		return;
	if (security_locked_down(LOCKDOWN_MSR)) {
		pmcx_lose(held->client, held->reg->lease, held->msr, PMCX_REASON_LOCKDOWN);
		held->ending = true;
		return;
	}
	pmcx_held_resume(held, cpu);
	WRITE_ONCE(held->parked, false);
}

static void unmark(struct pmcx_held *held)
{
	held->judged = false;
	WRITE_ONCE(held->marked, false);
	if (held->ending)
		held_free(held);
}

/* Undoes the marked holds, and applies again those that go on without the CPU @except. */
static void replay_marked(unsigned int except)
{
	struct pmcx_held *held, *next;

	undo_marked();
	list_for_each_entry_safe(held, next, &pmcx_holds, node) {
		if (held->marked && held->parked && !held->ending)
			resume(held, except);
		unmark(held);
		cond_resched();
	}
}

/*
 * Ends what @client holds of @classes, a bit for each enum pmcx_lease, and what
 * others hold under its leases among those.
 */
void pmcx_holds_end(const struct pmcx_client *client, unsigned int classes, enum pmcx_reason loss)
{
	const unsigned int leases = classes & pmcx_leases_of(client);
	struct pmcx_held *held;

	list_for_each_entry(held, &pmcx_holds, node) {
		if (held->client == client && classes & BIT(held->reg->lease))
			mark_end(held, loss);
		else if (leases & BIT(held->reg->lease))
			mark_end(held, loss ?: PMCX_REASON_REVOKED);
	}
	replay_marked(PMCX_NO_CPU);
}

/* Ends what the clients within @top may no longer write. */
void pmcx_holds_end_withdrawn(const struct pmcx_client *top)
{
	struct pmcx_held *held;

	list_for_each_entry(held, &pmcx_holds, node) {
		if (pmcx_client_within(held->client, top)) {
			const u64 writable = pmcx_writable(held->client, held->msr);

			if (!writable || held->mask & ~writable ||
			    !pmcx_may_use_cpu(held->client, held->cpu))
				mark_end(held, PMCX_REASON_REVOKED);
		}
		cond_resched();
	}
	replay_marked(PMCX_NO_CPU);
}

/* Undoes what would be out of reach without @cpu, or PMCX_ALL_CPUS. */
void pmcx_holds_park(int cpu)
{
	struct pmcx_held *held;

	list_for_each_entry(held, &pmcx_holds, node)
		if (!held->parked &&
		    (cpu == PMCX_ALL_CPUS || pmcx_held_cpu(held, cpu) >= nr_cpu_ids))
			mark(held);
	if (cpu != PMCX_ALL_CPUS) {
		replay_marked(cpu);
		return;
	}
	undo_marked();
	list_for_each_entry(held, &pmcx_holds, node)
		unmark(held);
}

void pmcx_holds_unpark(void)
{
	struct pmcx_held *held;

	list_for_each_entry(held, &pmcx_holds, node)
		if (held->parked && pmcx_held_cpu(held, PMCX_NO_CPU) < nr_cpu_ids)
			mark(held);
	replay_marked(PMCX_NO_CPU);
}

/* A client with a hold that goes by @pid, or with 0 any such client; else NULL. */
struct pmcx_client *pmcx_holds_holder(pid_t pid)
{
	const struct pmcx_held *held;

	list_for_each_entry(held, &pmcx_holds, node)
		if (pmcx_holder_is(held->client, pid))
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
				.pid	= pmcx_holder_pid(held->client),
				.msr	= held->msr,
				.cpu	= held->cpu,
				.mask	= held->mask,
			};
		nr++;
	}
	return nr;
}
