// SPDX-License-Identifier: GPL-2.0
/*
 * Leases: who has each class of registers, and its values on each CPU. The whole class
 * is saved before the first write there, and reset at the end, because the hardware
 * changes more than was written: counters run, and overflows show in the status.
 */
#include <linux/percpu.h>
#include <linux/security.h>

#include "core/client.h"
#include "msr/access.h"
#include "msr/hold.h"
#include "msr/lease.h"
#include "msr/trace.h"
#include "msr/write.h"

#define MAX_LEASED	BITS_PER_LONG

/**
 * struct saved_regs - a class on one CPU; only that CPU touches it while it is online
 * @active: the holder has written here
 * @suspended: reset until the CPU or the machine is back
 * @saved: the registers that have a @before
 * @tracked: the registers that the holder has written
 * @commands: for the class's revert()
 * @before: by index, what to put back
 * @last: by index, what the register last held
 * @stamp: grows when the lease starts here, and with each write of a counter
 */
struct saved_regs {
	bool active;
	bool suspended;
	unsigned long saved;
	unsigned long tracked;
	u64 commands;
	u64 before[MAX_LEASED];
	u64 last[MAX_LEASED];
	u64 stamp;
};

/**
 * struct lease - a class of registers
 * @id: which
 * @ops: what is particular to it
 * @regs: by index, in the catalogue's order
 * @alias_of: by index, the register that has its state
 * @nr_regs: in @regs
 * @per_cpu: the registers that are saved and reset on each CPU
 * @shared: the registers that CPUs share, which holds undo
 * @state: of each CPU
 * @owner: or NULL
 * @lent: a child of the owner has written under it
 * @cpus: where it has written
 * @written: by index, the bits that it has
 *
 * pmcx_write_lock() guards the last four; the others are constant.
 */
struct lease {
	enum pmcx_lease id;
	const struct pmcx_lease_ops *ops;
	const struct pmcx_reg *regs[MAX_LEASED];
	u8 alias_of[MAX_LEASED];
	unsigned int nr_regs;
	unsigned long per_cpu;
	unsigned long shared;
	struct saved_regs __percpu *state;
	struct pmcx_client *owner;
	bool lent;
	struct cpumask cpus;
	u64 written[MAX_LEASED];
};

static struct lease leases[PMCX_NR_LEASES] = {
	[PMCX_LEASE_PMU] = { PMCX_LEASE_PMU, &pmcx_pmu_ops },
	[PMCX_LEASE_QOS] = { PMCX_LEASE_QOS, &pmcx_qos_ops },
};

/* Some registers fault until another one switches them on. Those are saved later. */
static bool save_reg(const struct lease *lease, struct saved_regs *here, unsigned int index)
{
	const struct pmcx_reg *reg = lease->regs[index];
	const bool read = pmcx_rdmsr(reg->msr, &here->before[index]);

	__assign_bit(index, &here->saved, read);
	return read || pmcx_fault_reason(reg) == PMCX_REASON_FEATURE_OFF;
}

/* To be called before a register that holds @old is given @value. */
bool pmcx_lease_save(const struct pmcx_reg *reg, u64 old, u64 value)
{
	const struct lease *lease = &leases[reg->lease];
	struct saved_regs *here = this_cpu_ptr(lease->state);
	unsigned int index;

	if (!here->active) {
		for_each_set_bit(index, &lease->per_cpu, MAX_LEASED)
			if (!save_reg(lease, here, index))
				return false;
		here->active = true;
		here->stamp++;
	}
	index = lease->alias_of[reg->index];
	if (test_bit(index, &lease->per_cpu) && !__test_and_set_bit(index, &here->saved))
		here->before[index] = old;
	if (lease->ops->commands)
		here->commands |= lease->ops->commands(reg->msr, value);
	return true;
}

/* To be called after, with what it holds @now. */
void pmcx_lease_track(const struct pmcx_reg *reg, u64 now)
{
	const struct lease *lease = &leases[reg->lease];
	struct saved_regs *here = this_cpu_ptr(lease->state);
	const unsigned int index = lease->alias_of[reg->index];

	if (test_bit(index, &lease->per_cpu)) {
		__set_bit(index, &here->tracked);
		here->last[index] = now;
	}
	if (reg->counter)
		here->stamp++;
}

/*
 * perf zeroes the counters that it used earlier without looking at reservations,
 * so one that is lower than before, and was not near its wrap, has been written.
 */
static bool reg_intact(const struct pmcx_reg *reg, u64 *last)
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
static const struct pmcx_reg *first_changed(const struct lease *lease, struct saved_regs *here)
{
	unsigned int index;

	for_each_set_bit(index, &here->tracked, MAX_LEASED)
		if (!reg_intact(lease->regs[index], &here->last[index]))
			return lease->regs[index];
	return NULL;
}

static void note_changes(const struct lease *lease, struct saved_regs *here)
{
	const struct pmcx_reg *reg = first_changed(lease, here);

	if (reg)
		pmcx_lose(lease->owner, lease->id, reg->msr, PMCX_REASON_CHANGED);
}

static enum pmcx_reason saved_regs_verify(const struct lease *lease)
{
	struct saved_regs *here = this_cpu_ptr(lease->state);
	unsigned int index;

	if (here->suspended)
		return PMCX_REASON_CPU_OFFLINE;
	for_each_set_bit(index, &lease->shared, MAX_LEASED)
		if (READ_ONCE(lease->written[index]) && !pmcx_hold_intact(lease->regs[index]))
			return PMCX_REASON_CHANGED;
	return first_changed(lease, here) ? PMCX_REASON_CHANGED : PMCX_REASON_NONE;
}

struct cpu_call {
	const struct lease *lease;
	bool yield;
	u32 failed;
};

static void reset(struct cpu_call *call, struct saved_regs *here)
{
	const struct lease *lease = call->lease;
	unsigned int index;
	u64 value;

	if (here->commands)
		lease->ops->revert(here->commands);
	here->commands = 0;

	for (index = lease->nr_regs; index--;) {
		const struct pmcx_reg *reg = lease->regs[index];
		const u64 before = here->before[index] & ~reg->command;

		if (!test_bit(index, &here->saved) ||
		    (pmcx_rdmsr(reg->msr, &value) && value == before))
			continue;
		if (lease->ops->store(reg, before))
			trace_msr_restore(reg->msr, before, 0, pid_nr(lease->owner->writer));
		else
			call->failed = reg->msr;
	}
}

static void forget(struct saved_regs *state)
{
	memset(state, 0, offsetof(struct saved_regs, before));
}

/* Takes the kernel's values for the ones to put back, so that a reset leaves them. */
static void yield_to_kernel(const struct lease *lease, struct saved_regs *here)
{
	unsigned int index;
	u64 now;

	for_each_set_bit(index, &here->saved, MAX_LEASED) {
		const struct pmcx_reg *reg = lease->regs[index];

		if (!pmcx_rdmsr(reg->msr, &now))
			continue;
		if (lease->ops->taken_over(reg->msr, here->before[index], now, &here->commands) ||
		    !test_bit(index, &here->tracked) ||
		    (now ^ here->last[index]) & pmcx_reg_steady(reg))
			here->before[index] = now;
	}
}

static void end_here(void *info)
{
	struct cpu_call *call = info;
	struct saved_regs *here = this_cpu_ptr(call->lease->state);

	if (here->active && !here->suspended) {
		if (call->yield)
			yield_to_kernel(call->lease, here);
		else
			note_changes(call->lease, here);
		reset(call, here);
	}
	forget(here);
}

static void suspend_here(void *info)
{
	struct cpu_call *call = info;
	const struct lease *lease = call->lease;
	struct saved_regs *here = this_cpu_ptr(lease->state);
	unsigned int index;

	if (!here->active || here->suspended)
		return;
	/* Applying the values again would hide what someone else has done. */
	note_changes(lease, here);
	for_each_set_bit(index, &here->saved, MAX_LEASED)
		if (!pmcx_rdmsr(lease->regs[index]->msr, &here->last[index]))
			here->last[index] = here->before[index];
	reset(call, here);
	here->suspended = true;
}

static void resume_here(void *info)
{
	struct cpu_call *call = info;
	const struct lease *lease = call->lease;
	struct saved_regs *here = this_cpu_ptr(lease->state);
	const unsigned long saved = here->saved;
	unsigned int index;

	if (!here->suspended)
		return;
	here->suspended = false;
	for_each_set_bit(index, &saved, MAX_LEASED) {
		const struct pmcx_reg *reg = lease->regs[index];
		const u64 value = here->last[index] & ~reg->command;

		save_reg(lease, here, index);
		if (test_bit(index, &here->saved) && here->before[index] != value &&
		    lease->ops->store(reg, value))
			trace_msr_write(reg->msr, value, here->before[index],
					pid_nr(lease->owner->writer));
	}
}

/* Runs @fn on those of the lease's CPUs that are online and match @only. */
static void call_on_cpus(const struct lease *lease, int only, smp_call_func_t fn)
{
	unsigned int cpu;

	for_each_cpu_and(cpu, &lease->cpus, cpu_online_mask) {
		struct cpu_call call = { lease, .yield = pmcx_lease_yields(lease->id) };

		if (only != PMCX_ALL_CPUS && cpu != only)
			continue;
		pmcx_call_on(cpu, fn, &call);
		if (call.failed)
			pmcx_report_left(lease->owner, lease->id, call.failed, cpu,
					 PMCX_REASON_FAULTED);
	}
}

/* Whether an online CPU waits for its values. */
static bool saved_regs_suspended(const struct lease *lease)
{
	unsigned int cpu;

	for_each_cpu_and(cpu, &lease->cpus, cpu_online_mask)
		if (per_cpu_ptr(lease->state, cpu)->suspended)
			return true;
	return false;
}

static void saved_regs_end(const struct lease *lease)
{
	unsigned int cpu;

	call_on_cpus(lease, PMCX_ALL_CPUS, end_here);
	for_each_cpu(cpu, &lease->cpus)
		if (!cpu_online(cpu))
			forget(per_cpu_ptr(lease->state, cpu));
}

#define for_each_lease(lease) \
	for (lease = &leases[PMCX_LEASE_PMU]; lease < leases + PMCX_NR_LEASES; lease++)

static bool evicted(enum pmcx_lease id)
{
	const struct lease *lease = &leases[id];

	return lease->ops->evicted && lease->ops->evicted();
}

/* Whether the lease has to end because the kernel has been there. */
bool pmcx_lease_yields(enum pmcx_lease id)
{
	const struct pmcx_client *owner = leases[id].owner;

	return owner && (evicted(id) ||
			 READ_ONCE(owner->lost[id]) == PMCX_REASON_HELD_BY_RESCTRL);
}

/* Nothing tells of a mount of resctrl, so whoever takes pmcx_write_mutex looks for one. */
void pmcx_leases_yield(void)
{
	enum pmcx_lease id;

	pmcx_for_each_lease_id(id)
		if (pmcx_lease_yields(id))
			pmcx_undo(leases[id].owner, BIT(id), PMCX_REASON_HELD_BY_RESCTRL);
}

/*
 * Whether what @client has just read of the class on this CPU can be trusted. One
 * that has not taken the lease itself goes by the nearest ancestor that has.
 */
enum pmcx_reason pmcx_lease_verify(struct pmcx_client *client, enum pmcx_lease id)
{
	const struct lease *lease = &leases[id];
	const struct pmcx_client *owner = smp_load_acquire(&lease->owner); /* pmcx_lease_end() */

	while (client != owner && !READ_ONCE(client->lost[id])) {
		client = client->parent;
		if (!client)
			return PMCX_REASON_NONE;
	}
	if (client == owner && evicted(id))
		WRITE_ONCE(client->lost[id], PMCX_REASON_HELD_BY_RESCTRL);
	return READ_ONCE(client->lost[id]) ?: saved_regs_verify(lease);
}

/* 0 unless the class is leased on this CPU; else it changes when a counter there is written. */
u64 pmcx_lease_stamp(enum pmcx_lease id)
{
	const struct saved_regs *here = this_cpu_ptr(leases[id].state);

	return here->active && !here->suspended ? here->stamp : 0;
}

void pmcx_leases_suspend(int cpu)
{
	struct lease *lease;

	for_each_lease(lease)
		call_on_cpus(lease, cpu, suspend_here);
}

void pmcx_leases_resume(int cpu)
{
	struct lease *lease;

	for_each_lease(lease) {
		if (saved_regs_suspended(lease) && security_locked_down(LOCKDOWN_MSR))
			pmcx_undo(lease->owner, BIT(lease->id), PMCX_REASON_LOCKDOWN);
		call_on_cpus(lease, cpu, resume_here);
	}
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
			ids |= BIT(lease->id);
	return ids;
}

int pmcx_lease_check(const struct pmcx_client *client, const struct pmcx_step *step,
		     struct pmcx_refusal *why)
{
	const enum pmcx_lease id = step->reg->lease;
	const struct pmcx_client *owner = leases[id].owner;
	const struct pmcx_client *lender = client->borrows ? client->parent : client;
	const enum pmcx_reason lost = READ_ONCE(client->lost[id]) ?: READ_ONCE(lender->lost[id]);

	if (evicted(id))
		return pmcx_deny(step, PMCX_REASON_HELD_BY_RESCTRL, 0, why);
	if (lost)
		return pmcx_deny(step, lost, 0, why);
	if (owner && owner != client && owner != lender)
		return pmcx_deny(step, PMCX_REASON_HELD, pmcx_holder_pid(owner), why);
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

/* Whether a step that has passed pmcx_lease_check() could take the lease. */
int pmcx_lease_try(const struct pmcx_step *step, struct pmcx_refusal *why)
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

int pmcx_lease_take(struct pmcx_client *client, const struct pmcx_step *step,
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
	lease->lent |= lease->owner != client;
	__cpumask_set_cpu(step->op.cpu, &lease->cpus);
	WRITE_ONCE(lease->written[step->reg->index],
		   lease->written[step->reg->index] | step->allowed);
	return 0;
}

/* Whether children of the owner may have holds on registers of the class. */
bool pmcx_lease_is_lent(enum pmcx_lease id)
{
	return leases[id].lent;
}

/* Whether the owner may still write all that it has. */
bool pmcx_lease_allowed(enum pmcx_lease id)
{
	const struct lease *lease = &leases[id];
	unsigned int index;

	for (index = 0; index < lease->nr_regs; index++)
		if (lease->written[index] & ~pmcx_writable(lease->owner, lease->regs[index]->msr))
			return false;
	return cpumask_subset(&lease->cpus, lease->owner->cpus);
}

void pmcx_lease_end(enum pmcx_lease id)
{
	struct lease *lease = &leases[id];

	saved_regs_end(lease);
	lease->lent = false;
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
	const u32 own_msr = ops->alias_of ? ops->alias_of(reg->msr) : reg->msr;
	const struct pmcx_reg *original = pmcx_reg_find(own_msr);

	if (WARN_ON(lease->nr_regs == MAX_LEASED)) {
		reg->present = false;
		return;
	}
	if (ops->adapt)
		ops->adapt(reg);
	reg->index = lease->nr_regs++;
	lease->regs[reg->index] = reg;

	/* An alias comes after its register in the catalogue. */
	if (original->row && original->present) {
		lease->alias_of[reg->index] = original->index;
		return;
	}
	lease->alias_of[reg->index] = reg->index;
	if (reg->domain != PMCX_DOMAIN_THREAD)
		__set_bit(reg->index, &lease->shared);
	else if (reg->ceiling & ~reg->command || (ops->is_state && ops->is_state(reg->msr)))
		__set_bit(reg->index, &lease->per_cpu);
}

int __init pmcx_leases_init(void)
{
	struct lease *lease;
	int err = pmcx_qos_init();

	if (err)
		return err;
	for_each_lease(lease) {
		lease->state = alloc_percpu(struct saved_regs);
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

	pmcx_qos_exit();
	for_each_lease(lease)
		free_percpu(lease->state);
}
