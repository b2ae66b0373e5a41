// SPDX-License-Identifier: GPL-2.0
/*
 * Leases. A CPU's whole class is saved before the first write there, and reset at
 * the end, because the hardware changes more than was written: counters run, and
 * overflows show in the status.
 */
#include <linux/percpu.h>

#include "check.h"
#include "hardware.h"
#include "hold.h"
#include "lease.h"
#include "power.h"
#include "trace.h"
#include "undo.h"

#define SLOTS	BITS_PER_LONG

/**
 * struct lease_cpu - a class on one CPU; only that CPU touches it while it is online
 * @active: the holder has written here
 * @parked: reset until the CPU or the machine is back
 * @saved: the slots that have a @before
 * @tracked: the slots that the holder has written
 * @commands: for the class's revert()
 * @before: by slot, what to put back
 * @last: by slot, what the register last held
 */
struct lease_cpu {
	bool active;
	bool parked;
	unsigned long saved;
	unsigned long tracked;
	u64 commands;
	u64 before[SLOTS];
	u64 last[SLOTS];
};

/**
 * struct lease - a class of registers
 * @ops: what is particular to it
 * @regs: by slot, in the catalogue's order
 * @home: by slot, the slot that has its state
 * @nr_regs: slots in use
 * @per_cpu: the slots that are saved and reset on each CPU
 * @shared: the slots that CPUs share, which holds undo
 * @state: of each CPU
 * @owner: or NULL
 * @cpus: where it has written
 * @written: by slot, the bits that it has
 *
 * pmcx_write_lock() guards the last three; the others are constant.
 */
struct lease {
	const struct pmcx_lease_ops *ops;
	const struct pmcx_reg *regs[SLOTS];
	u8 home[SLOTS];
	unsigned int nr_regs;
	unsigned long per_cpu;
	unsigned long shared;
	struct lease_cpu __percpu *state;
	struct pmcx_client *owner;
	struct cpumask cpus;
	u64 written[SLOTS];
};

static struct lease leases[PMCX_NR_LEASES] = {
	[PMCX_LEASE_PMU] = { &pmcx_pmu_ops },
	[PMCX_LEASE_QOS] = { &pmcx_qos_ops },
};

#define for_each_lease(lease) \
	for (lease = &leases[PMCX_LEASE_PMU]; lease < leases + PMCX_NR_LEASES; lease++)

static bool evicted(enum pmcx_lease id)
{
	const struct lease *lease = &leases[id];

	return lease->ops->evicted && lease->ops->evicted();
}

/* Whether the lease has to end without a write, because the kernel has been there. */
bool pmcx_lease_yields(enum pmcx_lease id)
{
	const struct pmcx_client *owner = leases[id].owner;

	return owner && (evicted(id) ||
			 READ_ONCE(owner->lost[id]) == PMCX_REASON_HELD_BY_RESCTRL);
}

/* Some registers fault until another one switches them on. Those are saved later. */
static bool save_slot(const struct lease *lease, struct lease_cpu *here, unsigned int slot)
{
	const struct pmcx_reg *reg = lease->regs[slot];
	const bool read = pmcx_rdmsr(reg->msr, &here->before[slot]);

	__assign_bit(slot, &here->saved, read);
	return read || pmcx_fault_reason(reg) == PMCX_REASON_FEATURE_OFF;
}

/* To be called before a register that holds @old is given @value. */
bool pmcx_lease_save(const struct pmcx_reg *reg, u64 old, u64 value)
{
	const struct lease *lease = &leases[reg->lease];
	struct lease_cpu *here = this_cpu_ptr(lease->state);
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

void pmcx_lease_track(const struct pmcx_reg *reg, u64 now)
{
	const struct lease *lease = &leases[reg->lease];
	struct lease_cpu *here = this_cpu_ptr(lease->state);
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

static bool cpu_intact(const struct lease *lease, struct lease_cpu *here)
{
	unsigned int slot;

	for_each_set_bit(slot, &here->tracked, SLOTS)
		if (!slot_intact(lease->regs[slot], &here->last[slot]))
			return false;
	return true;
}

/* Whether what @client has just read of the class on this CPU can be trusted. */
enum pmcx_reason pmcx_lease_verify(struct pmcx_client *client, enum pmcx_lease id)
{
	const struct lease *lease = &leases[id];
	struct lease_cpu *here = this_cpu_ptr(lease->state);
	const bool owner = smp_load_acquire(&lease->owner) == client; /* see pmcx_lease_end() */
	unsigned int slot;

	if (owner && evicted(id))
		WRITE_ONCE(client->lost[id], PMCX_REASON_HELD_BY_RESCTRL);
	if (!owner || READ_ONCE(client->lost[id]))
		return READ_ONCE(client->lost[id]);

	if (here->parked)
		return PMCX_REASON_CPU_OFFLINE;
	for_each_set_bit(slot, &lease->shared, SLOTS)
		if (!pmcx_hold_intact(lease->regs[slot]))
			return PMCX_REASON_CHANGED;
	return cpu_intact(lease, here) ? PMCX_REASON_NONE : PMCX_REASON_CHANGED;
}

struct visit {
	struct lease *lease;
	bool write;
	u32 failed;
};

static void reset(struct visit *visit, struct lease_cpu *here)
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

static void forget(struct lease_cpu *state)
{
	memset(state, 0, offsetof(struct lease_cpu, before));
}

static void end_here(void *info)
{
	struct visit *visit = info;
	struct lease_cpu *here = this_cpu_ptr(visit->lease->state);

	if (here->active && !here->parked && visit->write)
		reset(visit, here);
	forget(here);
}

static void park_here(void *info)
{
	struct visit *visit = info;
	const struct lease *lease = visit->lease;
	struct lease_cpu *here = this_cpu_ptr(lease->state);
	unsigned int slot;

	if (!here->active || here->parked)
		return;
	/* Applying the values again would hide what someone else has done. */
	if (!cpu_intact(lease, here))
		WRITE_ONCE(lease->owner->lost[lease - leases], PMCX_REASON_CHANGED);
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
	struct lease_cpu *here = this_cpu_ptr(lease->state);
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
static void visit_cpus(struct lease *lease, int only, smp_call_func_t fn,
		       struct pmcx_refusal *report)
{
	const enum pmcx_lease id = lease - leases;
	unsigned int cpu;

	for_each_cpu_and(cpu, &lease->cpus, cpu_online_mask) {
		struct visit visit = { lease, .write = !pmcx_lease_yields(id) };

		if (only != PMCX_ALL_CPUS && cpu != only)
			continue;
		pmcx_call_on(cpu, fn, &visit);
		if (visit.failed)
			pmcx_report_left(visit.failed, cpu, PMCX_REASON_FAULTED, report);
	}
}

void pmcx_leases_park(int cpu)
{
	struct lease *lease;

	for_each_lease(lease)
		visit_cpus(lease, cpu, park_here, NULL);
}

void pmcx_leases_unpark(int cpu)
{
	struct lease *lease;

	for_each_lease(lease)
		visit_cpus(lease, cpu, unpark_here, NULL);
}

struct pmcx_client *pmcx_lease_owner(enum pmcx_lease id)
{
	return leases[id].owner;
}

/* A bit for each enum pmcx_lease that it has. */
unsigned int pmcx_leases_of(const struct pmcx_client *client)
{
	const struct lease *lease;
	unsigned int ids = 0;

	for_each_lease(lease)
		if (lease->owner == client)
			ids |= BIT(lease - leases);
	return ids;
}

int pmcx_lease_check(const struct pmcx_client *client, const struct pmcx_step *step,
		     struct pmcx_refusal *why)
{
	const enum pmcx_lease id = step->reg->lease;
	const struct pmcx_client *owner = leases[id].owner;
	const enum pmcx_reason lost = READ_ONCE(client->lost[id]);

	if (evicted(id))
		return pmcx_deny(step, PMCX_REASON_HELD_BY_RESCTRL, 0, why);
	if (lost)
		return pmcx_deny(step, lost, 0, why);
	if (owner && owner != client)
		return pmcx_deny(step, PMCX_REASON_HELD, pid_vnr(owner->writer), why);
	return 0;
}

static int reserve(const struct lease *lease, const struct pmcx_step *step,
		   struct pmcx_refusal *why)
{
	u64 detail = 0;

	if (lease->ops->reserve && !lease->ops->reserve(&detail))
		return pmcx_deny(step, PMCX_REASON_HELD_BY_PERF, detail, why);
	return 0;
}

static void unreserve(const struct lease *lease)
{
	if (lease->ops->unreserve)
		lease->ops->unreserve();
}

/* Whether a step that has passed pmcx_lease_check() could claim the lease. */
int pmcx_lease_probe(const struct pmcx_step *step, struct pmcx_refusal *why)
{
	const struct lease *lease = &leases[step->reg->lease];
	int err;

	if (lease->owner)
		return 0;
	err = reserve(lease, step, why);
	if (!err)
		unreserve(lease);
	return err;
}

int pmcx_lease_claim(struct pmcx_client *client, const struct pmcx_step *step,
		     struct pmcx_refusal *why)
{
	struct lease *lease = &leases[step->reg->lease];
	int err;

	if (!lease->owner) {
		err = reserve(lease, step, why);
		if (err)
			return err;
		WRITE_ONCE(client->leased, true);
		WRITE_ONCE(lease->owner, client);
		trace_lease(step->reg->lease, true, step->op.msr, step->op.value, PMCX_REASON_NONE,
			    pid_nr(client->writer));
	}
	__cpumask_set_cpu(step->op.cpu, &lease->cpus);
	lease->written[step->reg->slot] |= step->allowed;
	return 0;
}

/* Whether the owner may still write all that it has. */
bool pmcx_lease_allowed(enum pmcx_lease id)
{
	const struct lease *lease = &leases[id];
	unsigned int slot;

	for (slot = 0; slot < lease->nr_regs; slot++)
		if (lease->written[slot] & ~pmcx_writable(lease->owner, lease->regs[slot]->msr))
			return false;
	return cpumask_subset(&lease->cpus, lease->owner->cpus);
}

void pmcx_lease_end(enum pmcx_lease id, struct pmcx_refusal *report)
{
	struct lease *lease = &leases[id];
	unsigned int cpu;

	visit_cpus(lease, PMCX_ALL_CPUS, end_here, report);
	for_each_cpu(cpu, &lease->cpus)
		if (!cpu_online(cpu))
			forget(per_cpu_ptr(lease->state, cpu));
	cpumask_clear(&lease->cpus);
	memset(lease->written, 0, sizeof(lease->written));

	trace_lease(id, false, 0, 0, lease->owner->lost[id], pid_nr(lease->owner->writer));
	/* A reader who sees the lease gone also sees why it was lost. */
	smp_store_release(&lease->owner, NULL);
	unreserve(lease);
}

void __init pmcx_lease_enrol(struct pmcx_reg *reg)
{
	struct lease *lease = &leases[reg->lease];
	const struct pmcx_lease_ops *ops = lease->ops;
	const struct pmcx_reg *home = pmcx_reg_find(ops->home ? ops->home(reg->msr) : reg->msr);

	if (WARN_ON(lease->nr_regs == SLOTS)) {
		reg->present = false;
		return;
	}
	if (ops->adapt)
		ops->adapt(reg);
	reg->slot = lease->nr_regs++;
	lease->regs[reg->slot] = reg;

	/* A register's home comes before it in the catalogue. */
	if (home->row && home->present) {
		lease->home[reg->slot] = home->slot;
		return;
	}
	lease->home[reg->slot] = reg->slot;
	if (reg->domain != PMCX_DOMAIN_THREAD)
		__set_bit(reg->slot, &lease->shared);
	else if (reg->ceiling & ~reg->command || (ops->is_state && ops->is_state(reg->msr)))
		__set_bit(reg->slot, &lease->per_cpu);
}

int __init pmcx_leases_init(void)
{
	struct lease *lease;

	pmcx_qos_init();
	for_each_lease(lease) {
		lease->state = alloc_percpu(struct lease_cpu);
		if (!lease->state) {
			pmcx_leases_exit();
			return -ENOMEM;
		}
	}
	return 0;
}

void pmcx_leases_exit(void)
{
	struct lease *lease;

	for_each_lease(lease)
		free_percpu(lease->state);
}
