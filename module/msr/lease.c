// SPDX-License-Identifier: GPL-2.0
/* Who has each leased class of registers. */
#include <linux/percpu.h>
#include <linux/security.h>

#include "check.h"
#include "holders.h"
#include "shadow.h"
#include "trace.h"
#include "undo.h"

static struct lease leases[PMCX_NR_LEASES] = {
	[PMCX_LEASE_PMU] = { PMCX_LEASE_PMU, &pmcx_pmu_ops },
	[PMCX_LEASE_QOS] = { PMCX_LEASE_QOS, &pmcx_qos_ops },
};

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

/* To be called before a register that holds @old is given @value. */
bool pmcx_lease_save(const struct pmcx_reg *reg, u64 old, u64 value)
{
	return pmcx_shadow_save(&leases[reg->lease], reg, old, value);
}

/* To be called after, with what it holds @now. */
void pmcx_lease_track(const struct pmcx_reg *reg, u64 now)
{
	pmcx_shadow_track(&leases[reg->lease], reg, now);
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
	return READ_ONCE(client->lost[id]) ?: pmcx_shadow_verify(lease);
}

/* 0 unless the class is leased on this CPU; else it changes when a counter there is written. */
u64 pmcx_lease_stamp(enum pmcx_lease id)
{
	const struct shadow *here = this_cpu_ptr(leases[id].state);

	return here->active && !here->parked ? here->stamp : 0;
}

void pmcx_leases_park(int cpu)
{
	struct lease *lease;

	for_each_lease(lease)
		pmcx_shadow_park(lease, cpu);
}

void pmcx_leases_unpark(int cpu)
{
	struct lease *lease;

	for_each_lease(lease) {
		if (pmcx_shadow_parked(lease) && security_locked_down(LOCKDOWN_MSR))
			pmcx_undo(lease->owner, BIT(lease->id), PMCX_REASON_LOCKDOWN);
		pmcx_shadow_unpark(lease, cpu);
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
	lease->lent |= lease->owner != client;
	__cpumask_set_cpu(step->op.cpu, &lease->cpus);
	WRITE_ONCE(lease->written[step->reg->slot],
		   lease->written[step->reg->slot] | step->allowed);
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
	unsigned int slot;

	for (slot = 0; slot < lease->nr_regs; slot++)
		if (lease->written[slot] & ~pmcx_writable(lease->owner, lease->regs[slot]->msr))
			return false;
	return cpumask_subset(&lease->cpus, lease->owner->cpus);
}

void pmcx_lease_end(enum pmcx_lease id)
{
	struct lease *lease = &leases[id];

	pmcx_shadow_end(lease);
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
		lease->state = alloc_percpu(struct shadow);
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
