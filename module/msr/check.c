// SPDX-License-Identifier: GPL-2.0
/* Checking an access, and finding the reason when it is refused. */
#include <linux/sched.h>

#include "check.h"
#include "ioctl.h"
#include "trace.h"

/* Refuses the current task's @step. */
int pmcx_deny(const struct pmcx_step *step, enum pmcx_reason reason, u64 detail,
	      struct pmcx_refusal *why)
{
	trace_denied(step->op.msr, step->op.value, step->op.cpu, reason, task_tgid_nr(current));
	return pmcx_refuse(why, reason, step->index, detail);
}

/*
 * Whether @msr is in every list that @client or an ancestor was narrowed to. It
 * takes from @write_mask the bits that they do not all have. Preemption is off.
 */
bool pmcx_listed(const struct pmcx_client *client, u32 msr, u64 *write_mask)
{
	const struct pmcx_rules *rules;
	u64 mask;

	do {
		rules = rcu_dereference_sched(client->rules);
		if (!rules)
			continue;
		if (!pmcx_rules_find(rules, msr, client->cred, &mask))
			return false;
		*write_mask &= mask;
	} while ((client = client->parent));
	return true;
}

static bool narrowed_away(const struct pmcx_client *client, const struct pmcx_step *step)
{
	u64 mask = 0;
	bool listed;

	rcu_read_lock_sched();
	listed = pmcx_listed(client, step->op.msr, &mask);
	rcu_read_unlock_sched();

	return !listed || client->capable & step->reg->readers;
}

/* Refuses a step that has failed pmcx_may_read() or pmcx_may_use_cpu(). */
int pmcx_deny_read(const struct pmcx_client *client, const struct pmcx_step *step,
		   struct pmcx_refusal *why)
{
	const struct pmcx_reg *reg = step->reg;

	if (pmcx_reg_forbidden(step->op.msr))
		return pmcx_deny(step, PMCX_REASON_FORBIDDEN, 0, why);
	if (!reg->present)
		return pmcx_deny(step, PMCX_REASON_ABSENT, 0, why);
	if (step->op.cpu >= nr_cpu_ids || !cpu_possible(step->op.cpu))
		return pmcx_deny(step, PMCX_REASON_CPU_OFFLINE, PMCX_NO_SUCH_CPU, why);
	if (!pmcx_may_use_cpu(client, step->op.cpu))
		return pmcx_deny(step, PMCX_REASON_NARROWED, PMCX_NARROWED_CPUS, why);
	if (narrowed_away(client, step))
		return pmcx_deny(step, PMCX_REASON_NARROWED, 0, why);
	if (!reg->row)
		return pmcx_deny(step, PMCX_REASON_NOT_IN_POLICY, 0, why);
	return pmcx_deny(step, PMCX_REASON_NO_PRIVILEGE,
			 reg->readers & PMCX_RIGHT_SYSTEM ?: PMCX_RIGHT_RAWIO, why);
}

/* Refuses a write to a register that the client may only read. */
static int deny_write(const struct pmcx_client *client, const struct pmcx_step *step,
		      struct pmcx_refusal *why)
{
	if (!step->reg->ceiling)
		return pmcx_deny(step, PMCX_REASON_READ_ONLY, 0, why);
	if (client->read_only)
		return pmcx_deny(step, PMCX_REASON_READ_ONLY, PMCX_OPENED_READ_ONLY, why);
	if (READ_ONCE(client->has_list) || (step->reg->row && client->capable & PMCX_RIGHT_RAWIO))
		return pmcx_deny(step, PMCX_REASON_NARROWED, 0, why);
	if (!step->reg->row)
		return pmcx_deny(step, PMCX_REASON_NOT_IN_POLICY, 0, why);
	return pmcx_deny(step, PMCX_REASON_NO_PRIVILEGE, PMCX_RIGHT_RAWIO, why);
}

static bool may_read(const struct pmcx_client *client, const struct pmcx_reg *reg, u32 msr,
		     u64 *writable)
{
	bool allowed;

	rcu_read_lock_sched();
	allowed = pmcx_may_read(client, reg, msr, writable);
	rcu_read_unlock_sched();
	return allowed;
}

u64 pmcx_writable(const struct pmcx_client *client, u32 msr)
{
	u64 writable;

	return may_read(client, pmcx_reg_find(msr), msr, &writable) ? writable : 0;
}

/* Completes a step that has its operation and its index. */
int pmcx_step_check(const struct pmcx_client *client, struct pmcx_step *step,
		    struct pmcx_refusal *why)
{
	const struct pmcx_msr_op *op = &step->op;
	const struct pmcx_reg *reg = pmcx_reg_find(op->msr);
	u64 writable, outside;

	if (op->value & ~op->mask)
		return -EINVAL;
	step->reg = reg;
	if (!may_read(client, reg, op->msr, &writable) || !pmcx_may_use_cpu(client, op->cpu))
		return pmcx_deny_read(client, step, why);
	step->allowed = op->mask & writable;
	if (!op->mask)
		return 0;
	if (!writable)
		return deny_write(client, step, why);
	if (!step->allowed)
		return pmcx_deny(step, PMCX_REASON_OUTSIDE_MASK, op->mask, why);

	/* These count as 0 whatever the register holds. The rest is judged on its CPU. */
	outside = op->value & ~writable & (reg->cleared | ~reg->visible);
	return outside ? pmcx_deny(step, PMCX_REASON_OUTSIDE_MASK, outside, why) : 0;
}

/* Whether a checked write goes with @keep, or without it. */
int pmcx_step_check_keep(const struct pmcx_client *client, const struct pmcx_step *step, bool keep,
			 struct pmcx_refusal *why)
{
	if (!keep && step->op.value & step->allowed & step->reg->lock)
		return pmcx_deny(step, PMCX_REASON_NEEDS_KEEP, 0, why);
	if (keep && pmcx_client_require_admin(client, why))
		return pmcx_deny(step, why->reason, why->detail, why);
	if (keep && step->reg->lease)
		return pmcx_deny(step, PMCX_REASON_NO_KEEP, 0, why);
	return 0;
}

/* Whether a checked step would still pass, with the same bits. */
bool pmcx_step_allowed(const struct pmcx_client *client, const struct pmcx_step *step)
{
	u64 writable;

	return may_read(client, step->reg, step->op.msr, &writable) &&
	       pmcx_may_use_cpu(client, step->op.cpu) && !(step->allowed & ~writable);
}
