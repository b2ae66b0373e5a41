// SPDX-License-Identifier: GPL-2.0
/* Holds: the first writer of a register has it, until its writes are undone. */
#include <linux/slab.h>
#include <linux/xarray.h>

#include "check.h"
#include "hardware.h"
#include "hold.h"
#include "lease.h"
#include "power.h"
#include "trace.h"
#include "undo.h"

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

/* By first write, and by key_of(). */
static LIST_HEAD(pmcx_holds);
static DEFINE_XARRAY_FLAGS(pmcx_hold_index, XA_FLAGS_ACCOUNT);

static unsigned long key_of(u32 msr, u32 domain)
{
	return (unsigned long)msr << 32 | domain;
}

#define for_each_held_of(msr, key, held) \
	xa_for_each_range(&pmcx_hold_index, key, held, key_of(msr, 0), key_of(msr, U32_MAX))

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

/*
 * The written bits of the field with the lowest bit of @changed. In an unknown
 * register, neighbouring bytes that pmcx changed count as one field.
 */
static u64 field_of(const struct pmcx_held *held, u64 changed)
{
	unsigned int bit = round_down(__ffs64(changed), BITS_PER_BYTE);
	const struct pmcx_field *field;
	u64 bytes = 0;

	if (held->reg->row) {
		for (field = held->reg->row->fields; !(pmcx_field_mask(field) & changed);)
			field++;
		return pmcx_field_mask(field) & held->mask;
	}
	for (; bit < 64 && changed & 0xffULL << bit; bit += BITS_PER_BYTE)
		bytes |= 0xffULL << bit;
	return bytes & held->mask;
}

/* CPUs may share a register of unknown domain, so a value from any of them is ours. */
static bool is_ours(const struct pmcx_held *held, u64 field, u64 value)
{
	const struct pmcx_held *other;
	unsigned long key;

	if (!((value ^ held->last) & field))
		return true;
	if (held->reg->domain == PMCX_DOMAIN_UNKNOWN)
		for_each_held_of(held->msr, key, other)
			if (!((value ^ other->last) & field) && !(field & ~other->mask))
				return true;
	return false;
}

struct restore {
	struct pmcx_held *held;
	enum pmcx_reason reason;
};

static void restore_here(void *info)
{
	struct restore *restore = info;
	struct pmcx_held *held = restore->held;
	u64 changed = (held->old ^ held->last) & held->mask;
	u64 value, field, ours = 0, skipped = 0;

	if (!pmcx_rdmsr(held->msr, &value))
		return;
	for (; changed; changed &= ~field) {
		field = field_of(held, changed);
		if (is_ours(held, field, value))
			ours |= field;
		else if ((value ^ held->old) & field)
			skipped |= field;
	}

	held->resume = (held->old & ~ours) | (value & ours);
	value = pmcx_merge(held->reg, value, ours, held->old);
	if (ours && !pmcx_wrmsr(held->msr, value))
		return;
	WRITE_ONCE(held->last, (held->last & ~ours) | (held->old & ours));
	restore->reason = skipped ? PMCX_REASON_CHANGED : PMCX_REASON_NONE;
	trace_msr_restore(held->msr, value & held->reg->visible, skipped,
			  pid_nr(held->client->writer));
}

static void resume_here(void *info)
{
	struct pmcx_held *held = info;
	const u64 changed = (held->old ^ held->resume) & held->mask;
	u64 old, value, ours = 0;

	while (changed & ~ours)
		ours |= field_of(held, changed & ~ours);
	if (!pmcx_rdmsr(held->msr, &old))
		return;
	value = pmcx_merge(held->reg, old, ours, held->resume);
	if (!pmcx_wrmsr(held->msr, value))
		return;
	held->old = old;
	WRITE_ONCE(held->last, value);
	trace_msr_write(held->msr, value & held->reg->visible, old & held->reg->visible,
			pid_nr(held->client->writer));
}

static bool reaches(const struct pmcx_held *held, unsigned int cpu)
{
	return pmcx_reg_domain(held->reg, cpu) == held->domain;
}

/* An online CPU, not @except, that reaches the register; else nr_cpu_ids. */
static unsigned int cpu_for(const struct pmcx_held *held, int except)
{
	unsigned int cpu;

	if (held->cpu != except && cpu_online(held->cpu))
		return held->cpu;
	for_each_online_cpu(cpu)
		if (cpu != except && reaches(held, cpu))
			return cpu;
	return nr_cpu_ids;
}

static void undo(struct pmcx_held *held, struct pmcx_refusal *report)
{
	struct restore restore = { held, PMCX_REASON_FAULTED };

	held->resume = held->old;
	if (held->parked || !((held->old ^ held->last) & held->mask) ||
	    pmcx_lease_yields(held->reg->lease))
		return;
	pmcx_call_on(cpu_for(held, PMCX_ALL_CPUS), restore_here, &restore);
	if (restore.reason)
		pmcx_report_left(held->msr, held->cpu, restore.reason, report);
	cond_resched();
}

/* None is freed before all are undone, because is_ours() looks at the others. */
static void end_marked(struct pmcx_refusal *report)
{
	struct pmcx_held *held, *next;

	list_for_each_entry_reverse(held, &pmcx_holds, node)
		if (held->ending)
			undo(held, report);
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

static bool depends_on(const struct pmcx_held *held, unsigned int cpu)
{
	return reaches(held, cpu) && cpu_for(held, cpu) >= nr_cpu_ids;
}

/* Undoes what would be out of reach without @cpu, or PMCX_ALL_CPUS. */
void pmcx_holds_park(int cpu)
{
	struct pmcx_held *held;

	list_for_each_entry_reverse(held, &pmcx_holds, node) {
		if (held->parked || (cpu != PMCX_ALL_CPUS && !depends_on(held, cpu)))
			continue;
		undo(held, NULL);
		held->parked = true;
	}
}

void pmcx_holds_unpark(void)
{
	struct pmcx_held *held;
	unsigned int cpu;

	list_for_each_entry(held, &pmcx_holds, node) {
		cpu = held->parked ? cpu_for(held, PMCX_ALL_CPUS) : nr_cpu_ids;
		if (cpu >= nr_cpu_ids)
			continue;
		if ((held->old ^ held->resume) & held->mask)
			pmcx_call_on(cpu, resume_here, held);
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
