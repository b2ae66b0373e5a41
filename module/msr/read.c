// SPDX-License-Identifier: GPL-2.0
/* Reading registers. These are the hot paths: they take no lock and allocate nothing. */
#include <linux/sched.h>

#include "check.h"
#include "hardware.h"
#include "lease.h"
#include "msr.h"
#include "trace.h"

static __always_inline enum pmcx_reason read_here(const struct pmcx_reg *reg, u32 msr,
						  const pid_t *pid, u64 *value)
{
	u64 raw;

	if (unlikely(!pmcx_rdmsr(msr, &raw))) {
		*value = 0;
		return pmcx_fault_reason(reg);
	}
	*value = raw & reg->visible;
	if (trace_msr_read_enabled())
		trace_msr_read(msr, raw & reg->visible, *pid);
	return PMCX_REASON_NONE;
}

/* Interrupts are off. */
enum pmcx_reason pmcx_step_read(struct pmcx_client *client, const struct pmcx_step *step,
				pid_t pid, u64 *value)
{
	const struct pmcx_reg *reg = step->reg;
	const enum pmcx_reason reason = read_here(reg, step->op.msr, &pid, value);

	return reg->lease ? pmcx_lease_verify(client, reg->lease) ?: reason : reason;
}

static noinline bool verify_results(const struct pmcx_plan *plan, u32 from, u32 to,
				    struct pmcx_msr_result *results)
{
	enum pmcx_reason reasons[PMCX_NR_LEASES] = {};
	unsigned int lease;
	bool good = true;

	pmcx_for_each_lease_id(lease) {
		if (plan->leases & BIT(lease))
			reasons[lease] = pmcx_lease_verify(plan->client, lease);
		good &= !reasons[lease];
	}
	if (good)
		return true;

	for (good = true; from < to; from++) {
		const struct pmcx_step *step = &plan->steps[from];

		if (reasons[step->reg->lease]) {
			results[step->index].reason = reasons[step->reg->lease];
			good = false;
		}
	}
	return good;
}

bool pmcx_plan_read(const struct pmcx_plan *plan, u32 from, u32 to, u64 time,
		    struct pmcx_msr_result *results)
{
	const struct pmcx_step *step = &plan->steps[from], *end = &plan->steps[to];
	u32 failed = 0;

	for (; step < end; step++) {
		struct pmcx_msr_result *result = &results[step->index];
		const u32 reason = read_here(step->reg, step->op.msr, &plan->pid, &result->value);

		result->time = time;
		result->reason = reason;
		failed |= reason;
	}
	if (plan->leases && READ_ONCE(plan->client->leased) &&
	    !verify_results(plan, from, to, results))
		return false;
	return !failed;
}

struct far_read {
	struct pmcx_client *client;
	const struct pmcx_step *step;
	pid_t pid;
	enum pmcx_reason reason;
	u64 value;
};

static void read_far(void *info)
{
	struct far_read *read = info;

	read->reason = pmcx_step_read(read->client, read->step, read->pid, &read->value);
}

/* A read of another CPU, or one that needs interrupts off. */
static noinline enum pmcx_reason read_on(struct pmcx_client *client, const struct pmcx_reg *reg,
					 struct pmcx_msr_op *op)
{
	const struct pmcx_step step = { .op = *op, .reg = reg };
	struct far_read read = { client, &step, task_tgid_nr(current), PMCX_REASON_CPU_OFFLINE };

	pmcx_call_on(op->cpu, read_far, &read);
	op->value = read.value;
	return read.reason;
}

/* Without a @reason it was the check that failed. */
static noinline int refuse_read(const struct pmcx_client *client, struct pmcx_msr *msr,
				enum pmcx_reason reason)
{
	struct pmcx_step step = { .reg = pmcx_reg_find(msr->op.msr), .index = PMCX_NO_INDEX };

	msr->op.value = 0;
	step.op = msr->op;
	return reason ? pmcx_deny(&step, reason, 0, &msr->header.refusal) :
			pmcx_deny_read(client, &step, &msr->header.refusal);
}

long pmcx_msr_read_ioctl(void *object, void *request)
{
	struct pmcx_client *client = object;
	struct pmcx_msr *msr = request;
	struct pmcx_msr_op *op = &msr->op;
	const struct pmcx_reg *reg = pmcx_reg_find(op->msr);
	enum pmcx_reason reason;
	unsigned int here;

	if (op->mask)
		return -EINVAL;

	here = get_cpu();
	if (op->cpu == PMCX_THIS_CPU)
		op->cpu = here;
	if (unlikely(!pmcx_may_read(client, reg, op->msr, NULL) ||
		     !pmcx_may_use_cpu(client, op->cpu))) {
		put_cpu();
		return refuse_read(client, msr, PMCX_REASON_NONE);
	}
	if (op->cpu == here && !(reg->lease && READ_ONCE(client->leased)))
		reason = read_here(reg, op->msr, &current->tgid, &op->value);
	else
		reason = read_on(client, reg, op);
	put_cpu();

	return unlikely(reason) ? refuse_read(client, msr, reason) : 0;
}
