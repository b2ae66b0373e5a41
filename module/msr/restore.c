// SPDX-License-Identifier: GPL-2.0
/* Putting a held register back, but for the fields that someone else has changed. */
#include "client.h"
#include "hardware.h"
#include "held.h"
#include "lease.h"
#include "trace.h"
#include "undo.h"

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

/* Of the records that may be of the same instance, the holder's own that are in force. */
static bool is_twin(const struct pmcx_held *held, const struct pmcx_held *other)
{
	return other->client == held->client && !other->parked;
}

/* CPUs may share a register of unknown domain, so a value from any of them is ours. */
static bool is_ours(const struct pmcx_held *held, u64 field, u64 value)
{
	const struct pmcx_held *twin;
	unsigned long key;

	if (!((value ^ held->last) & field))
		return true;
	for_each_held_like(held->reg, held->msr, held->domain, key, twin)
		if (is_twin(held, twin) && !((value ^ twin->last) & field) &&
		    !(field & ~twin->mask))
			return true;
	return false;
}

struct restore {
	struct pmcx_held *held;
	bool done;
};

/* Lets go of the fields that someone else has changed, in a register that holds @value. */
static void judge(struct pmcx_held *held, u64 value)
{
	const u64 changed = held->old ^ held->last;
	u64 rest, field, lost = 0;

	/* resctrl writes whole registers, whose fields may happen to equal the holder's. */
	if (pmcx_lease_yields(held->reg->lease) &&
	    (value ^ held->last) & pmcx_reg_steady(held->reg))
		lost = held->mask;
	for (rest = held->mask & ~lost; rest; rest &= ~field) {
		field = field_of(held, rest & changed ?: BIT_ULL(__ffs64(rest)));
		if (is_ours(held, field, value))
			continue;
		lost |= field;
		if ((value ^ held->old) & field)
			held->skipped |= field;
	}
	if (lost)
		pmcx_lose(held->client, held->reg->lease, held->msr, PMCX_REASON_CHANGED);
	WRITE_ONCE(held->mask, held->mask & ~lost);
	held->resume = value;
	held->judged = true;
}

static void judge_here(void *info)
{
	struct pmcx_held *held = info;
	u64 value;

	if (pmcx_rdmsr(held->msr, &value))
		judge(held, value);
}

/* Gives the held bits @bits, in a register that holds @value, which is updated. */
static bool store(const struct pmcx_held *held, u64 *value, u64 bits)
{
	if (!((*value ^ bits) & held->mask))
		return true;
	*value = pmcx_merge(held->reg, *value, held->mask, bits);
	if (!pmcx_wrmsr(held->msr, *value))
		return false;
	if (held->reg->lease)
		pmcx_lease_track(held->reg, *value);
	return true;
}

static void restore_here(void *info)
{
	struct restore *restore = info;
	struct pmcx_held *held = restore->held;
	u64 found, value;

	if (!pmcx_rdmsr(held->msr, &found))
		return;
	if (!held->judged)
		judge(held, found);
	value = found;
	restore->done = store(held, &value, held->old);
	if (restore->done && (value != found || held->skipped))
		trace_msr_restore(held->msr, value & held->reg->visible, held->skipped,
				  pid_nr(held->client->writer));
}

static void resume_here(void *info)
{
	struct pmcx_held *held = info;
	u64 old, value;

	if (!pmcx_rdmsr(held->msr, &old))
		return;
	value = old;
	if (!store(held, &value, held->resume))
		return;
	held->old = old;
	WRITE_ONCE(held->last, value);
	if (value != old)
		trace_msr_write(held->msr, value & held->reg->visible, old & held->reg->visible,
				pid_nr(held->client->writer));
}

/* An online CPU, not @except, that reaches the register; else nr_cpu_ids. */
unsigned int pmcx_held_cpu(const struct pmcx_held *held, unsigned int except)
{
	unsigned int cpu;

	if (held->cpu != except && cpu_online(held->cpu))
		return held->cpu;
	for_each_online_cpu(cpu)
		if (cpu != except && pmcx_reg_domain(held->reg, cpu) == held->domain)
			return cpu;
	return nr_cpu_ids;
}

/* Returns false after a fault. */
bool pmcx_held_undo(struct pmcx_held *held)
{
	struct restore restore = { held };
	struct pmcx_held *twin;
	unsigned long key;

	/* Undoing one would look to the others like someone else's write. */
	if (held->reg->domain == PMCX_DOMAIN_UNKNOWN && !held->judged) {
		for_each_held_like(held->reg, held->msr, held->domain, key, twin)
			if (is_twin(held, twin) && !twin->judged)
				pmcx_call_on(pmcx_held_cpu(twin, PMCX_NO_CPU), judge_here, twin);
	}
	if (!held->mask && !held->skipped)
		return true;

	pmcx_call_on(pmcx_held_cpu(held, PMCX_NO_CPU), restore_here, &restore);
	if (!restore.done || held->skipped)
		pmcx_report_left(held->client, held->reg->lease, held->msr, held->cpu,
				 restore.done ? PMCX_REASON_CHANGED : PMCX_REASON_FAULTED);
	held->skipped = 0;
	return restore.done;
}

/* After a fault the register lacks the value, which the next undo finds. */
void pmcx_held_resume(struct pmcx_held *held, unsigned int cpu)
{
	if (held->mask)
		pmcx_call_on(cpu, resume_here, held);
}
