// SPDX-License-Identifier: GPL-2.0
/*
 * The values of a leased class on each CPU. The whole class is saved before the
 * first write there, and reset at the end, because the hardware changes more than
 * was written: counters run, and overflows show in the status.
 */
#include <linux/percpu.h>

#include "client.h"
#include "hardware.h"
#include "hold.h"
#include "lock.h"
#include "shadow.h"
#include "trace.h"
#include "undo.h"

/* Some registers fault until another one switches them on. Those are saved later. */
static bool save_slot(const struct lease *lease, struct shadow *here, unsigned int slot)
{
	const struct pmcx_reg *reg = lease->regs[slot];
	const bool read = pmcx_rdmsr(reg->msr, &here->before[slot]);

	__assign_bit(slot, &here->saved, read);
	return read || pmcx_fault_reason(reg) == PMCX_REASON_FEATURE_OFF;
}

bool pmcx_shadow_save(const struct lease *lease, const struct pmcx_reg *reg, u64 old, u64 value)
{
	struct shadow *here = this_cpu_ptr(lease->state);
	unsigned int slot;

	if (!here->active) {
		for_each_set_bit(slot, &lease->per_cpu, SLOTS)
			if (!save_slot(lease, here, slot))
				return false;
		here->active = true;
		here->stamp++;
	}
	slot = lease->home[reg->slot];
	if (test_bit(slot, &lease->per_cpu) && !__test_and_set_bit(slot, &here->saved))
		here->before[slot] = old;
	if (lease->ops->commands)
		here->commands |= lease->ops->commands(reg->msr, value);
	return true;
}

void pmcx_shadow_track(const struct lease *lease, const struct pmcx_reg *reg, u64 now)
{
	struct shadow *here = this_cpu_ptr(lease->state);
	const unsigned int slot = lease->home[reg->slot];

	if (test_bit(slot, &lease->per_cpu)) {
		__set_bit(slot, &here->tracked);
		here->last[slot] = now;
	}
	if (reg->counter)
		here->stamp++;
}

/*
 * perf zeroes the counters that it used earlier without looking at reservations,
 * so one that is lower than before, and was not near its wrap, has been written.
 */
static bool slot_intact(const struct pmcx_reg *reg, u64 *last)
{
	u64 value;

	if (!pmcx_rdmsr(reg->msr, &value))
		return pmcx_fault_reason(reg) == PMCX_REASON_FEATURE_OFF;
	if ((value ^ *last) & pmcx_reg_steady(reg) ||
	    (value < *last && ((value - *last) & reg->counter) > reg->counter / 2))
		return false;
	*last = value;
	return true;
}

/* The first register that someone else has written here, or NULL. */
static const struct pmcx_reg *first_changed(const struct lease *lease, struct shadow *here)
{
	unsigned int slot;

	for_each_set_bit(slot, &here->tracked, SLOTS)
		if (!slot_intact(lease->regs[slot], &here->last[slot]))
			return lease->regs[slot];
	return NULL;
}

static void note_changes(const struct lease *lease, struct shadow *here)
{
	const struct pmcx_reg *reg = first_changed(lease, here);

	if (reg)
		pmcx_lose(lease->owner, lease->id, reg->msr, PMCX_REASON_CHANGED);
}

enum pmcx_reason pmcx_shadow_verify(const struct lease *lease)
{
	struct shadow *here = this_cpu_ptr(lease->state);
	unsigned int slot;

	if (here->parked)
		return PMCX_REASON_CPU_OFFLINE;
	for_each_set_bit(slot, &lease->shared, SLOTS)
		if (READ_ONCE(lease->written[slot]) && !pmcx_hold_intact(lease->regs[slot]))
			return PMCX_REASON_CHANGED;
	return first_changed(lease, here) ? PMCX_REASON_CHANGED : PMCX_REASON_NONE;
}

struct visit {
	const struct lease *lease;
	bool yield;
	u32 failed;
};

static void reset(struct visit *visit, struct shadow *here)
{
	const struct lease *lease = visit->lease;
	unsigned int slot;
	u64 value;

	if (here->commands)
		lease->ops->revert(here->commands);
	here->commands = 0;

	for (slot = lease->nr_regs; slot--;) {
		const struct pmcx_reg *reg = lease->regs[slot];
		const u64 before = here->before[slot] & ~reg->command;

		if (!test_bit(slot, &here->saved) ||
		    (pmcx_rdmsr(reg->msr, &value) && value == before))
			continue;
		if (lease->ops->store(reg, before))
			trace_msr_restore(reg->msr, before, 0, pid_nr(lease->owner->writer));
		else
			visit->failed = reg->msr;
	}
}

static void forget(struct shadow *state)
{
	memset(state, 0, offsetof(struct shadow, before));
}

/* Takes the kernel's values for the ones to put back, so that a reset leaves them. */
static void yield_to_kernel(const struct lease *lease, struct shadow *here)
{
	unsigned int slot;
	u64 now;

	for_each_set_bit(slot, &here->saved, SLOTS) {
		const struct pmcx_reg *reg = lease->regs[slot];

		if (!pmcx_rdmsr(reg->msr, &now))
			continue;
		if (lease->ops->taken_over(reg->msr, here->before[slot], now, &here->commands) ||
		    !test_bit(slot, &here->tracked) ||
		    (now ^ here->last[slot]) & pmcx_reg_steady(reg))
			here->before[slot] = now;
	}
}

static void end_here(void *info)
{
	struct visit *visit = info;
	struct shadow *here = this_cpu_ptr(visit->lease->state);

	if (here->active && !here->parked) {
		if (visit->yield)
			yield_to_kernel(visit->lease, here);
		else
			note_changes(visit->lease, here);
		reset(visit, here);
	}
	forget(here);
}

static void park_here(void *info)
{
	struct visit *visit = info;
	const struct lease *lease = visit->lease;
	struct shadow *here = this_cpu_ptr(lease->state);
	unsigned int slot;

	if (!here->active || here->parked)
		return;
	/* Applying the values again would hide what someone else has done. */
	note_changes(lease, here);
	for_each_set_bit(slot, &here->saved, SLOTS)
		if (!pmcx_rdmsr(lease->regs[slot]->msr, &here->last[slot]))
			here->last[slot] = here->before[slot];
	reset(visit, here);
	here->parked = true;
}

static void unpark_here(void *info)
{
	struct visit *visit = info;
	const struct lease *lease = visit->lease;
	struct shadow *here = this_cpu_ptr(lease->state);
	const unsigned long saved = here->saved;
	unsigned int slot;

	if (!here->parked)
		return;
	here->parked = false;
	for_each_set_bit(slot, &saved, SLOTS) {
		const struct pmcx_reg *reg = lease->regs[slot];
		const u64 value = here->last[slot] & ~reg->command;

		save_slot(lease, here, slot);
		if (test_bit(slot, &here->saved) && here->before[slot] != value &&
		    lease->ops->store(reg, value))
			trace_msr_write(reg->msr, value, here->before[slot],
					pid_nr(lease->owner->writer));
	}
}

/* Runs @fn on those of the lease's CPUs that are online and match @only. */
static void visit_cpus(const struct lease *lease, int only, smp_call_func_t fn)
{
	unsigned int cpu;

	for_each_cpu_and(cpu, &lease->cpus, cpu_online_mask) {
		struct visit visit = { lease, .yield = pmcx_lease_yields(lease->id) };

		if (only != PMCX_ALL_CPUS && cpu != only)
			continue;
		pmcx_call_on(cpu, fn, &visit);
		if (visit.failed)
			pmcx_report_left(lease->owner, lease->id, visit.failed, cpu,
					 PMCX_REASON_FAULTED);
	}
}

void pmcx_shadow_park(const struct lease *lease, int cpu)
{
	visit_cpus(lease, cpu, park_here);
}

void pmcx_shadow_unpark(const struct lease *lease, int cpu)
{
	visit_cpus(lease, cpu, unpark_here);
}

/* Whether an online CPU waits for its values. */
bool pmcx_shadow_parked(const struct lease *lease)
{
	unsigned int cpu;

	for_each_cpu_and(cpu, &lease->cpus, cpu_online_mask)
		if (per_cpu_ptr(lease->state, cpu)->parked)
			return true;
	return false;
}

void pmcx_shadow_end(const struct lease *lease)
{
	unsigned int cpu;

	visit_cpus(lease, PMCX_ALL_CPUS, end_here);
	for_each_cpu(cpu, &lease->cpus)
		if (!cpu_online(cpu))
			forget(per_cpu_ptr(lease->state, cpu));
}
