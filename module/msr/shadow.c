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

static bool cpu_intact(const struct lease *lease, struct shadow *here)
{
	unsigned int slot;

	for_each_set_bit(slot, &here->tracked, SLOTS)
		if (!slot_intact(lease->regs[slot], &here->last[slot]))
			return false;
	return true;
}

enum pmcx_reason pmcx_shadow_verify(const struct lease *lease)
{
	struct shadow *here = this_cpu_ptr(lease->state);
	unsigned int slot;

	if (here->parked)
		return PMCX_REASON_CPU_OFFLINE;
	for_each_set_bit(slot, &lease->shared, SLOTS)
		if (!pmcx_hold_intact(lease->regs[slot]))
			return PMCX_REASON_CHANGED;
	return cpu_intact(lease, here) ? PMCX_REASON_NONE : PMCX_REASON_CHANGED;
}

struct visit {
	const struct lease *lease;
	bool write;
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

static void end_here(void *info)
{
	struct visit *visit = info;
	struct shadow *here = this_cpu_ptr(visit->lease->state);

	if (here->active && !here->parked && visit->write)
		reset(visit, here);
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
	if (!cpu_intact(lease, here))
		WRITE_ONCE(lease->owner->lost[lease->id], PMCX_REASON_CHANGED);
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
static void visit_cpus(const struct lease *lease, int only, smp_call_func_t fn,
		       struct pmcx_refusal *report)
{
	unsigned int cpu;

	for_each_cpu_and(cpu, &lease->cpus, cpu_online_mask) {
		struct visit visit = { lease, .write = !pmcx_lease_yields(lease->id) };

		if (only != PMCX_ALL_CPUS && cpu != only)
			continue;
		pmcx_call_on(cpu, fn, &visit);
		if (visit.failed)
			pmcx_report_left(visit.failed, cpu, PMCX_REASON_FAULTED, report);
	}
}

void pmcx_shadow_park(const struct lease *lease, int cpu)
{
	visit_cpus(lease, cpu, park_here, NULL);
}

void pmcx_shadow_unpark(const struct lease *lease, int cpu)
{
	visit_cpus(lease, cpu, unpark_here, NULL);
}

void pmcx_shadow_end(const struct lease *lease, struct pmcx_refusal *report)
{
	unsigned int cpu;

	visit_cpus(lease, PMCX_ALL_CPUS, end_here, report);
	for_each_cpu(cpu, &lease->cpus)
		if (!cpu_online(cpu))
			forget(per_cpu_ptr(lease->state, cpu));
}
