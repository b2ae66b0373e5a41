// SPDX-License-Identifier: GPL-2.0
/* Putting a held register back, but for the fields that someone else has changed. */
#include "client.h"
#include "hardware.h"
#include "held.h"
#include "lease.h"
#include "lock.h"
#include "trace.h"
#include "undo.h"

#define for_each_held_of(msr, key, held) \
	xa_for_each_range(&pmcx_hold_index, key, held, key_of(msr, 0), key_of(msr, U32_MAX))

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

/* Whether @cpu is the last online one to reach the register. */
bool pmcx_held_depends_on(const struct pmcx_held *held, unsigned int cpu)
{
	return reaches(held, cpu) && cpu_for(held, cpu) >= nr_cpu_ids;
}

void pmcx_held_undo(struct pmcx_held *held, struct pmcx_refusal *report)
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

/* Applies the values of a parked hold again, unless no online CPU reaches the register. */
bool pmcx_held_resume(struct pmcx_held *held)
{
	const unsigned int cpu = cpu_for(held, PMCX_ALL_CPUS);

	if (cpu < nr_cpu_ids && (held->old ^ held->resume) & held->mask)
		pmcx_call_on(cpu, resume_here, held);
	return cpu < nr_cpu_ids;
}
