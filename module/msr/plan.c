// SPDX-License-Identifier: GPL-2.0
/* Turning the caller's operations into a plan. */
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "check.h"
#include "ioctl.h"
#include "object.h"

/* An operation on a CPU that does not exist is sorted as CPU 0's, and refused later. */
static unsigned int cpu_of(const struct pmcx_msr_op *op)
{
	return array_index_nospec(op->cpu, nr_cpu_ids);
}

/* Leaves first[cpu + 1] at the start of each CPU's steps, for add_step() to advance. */
static void count_steps(struct pmcx_plan *plan, const struct pmcx_msr_op *ops)
{
	u32 i, cpu, start = 0;

	for (i = 0; i < plan->nr_steps; i++)
		plan->first[cpu_of(&ops[i]) + 1]++;

	for (cpu = 0; cpu < nr_cpu_ids; cpu++) {
		const u32 nr = plan->first[cpu + 1];

		if (nr)
			__cpumask_set_cpu(cpu, plan->cpus);
		plan->longest = max(plan->longest, nr);
		plan->first[cpu + 1] = start;
		start += nr;
	}
}

static int add_step(struct pmcx_plan *plan, const struct pmcx_msr_op *op, u32 index,
		    struct pmcx_refusal *why)
{
	struct pmcx_step *step = &plan->steps[plan->first[cpu_of(op) + 1]++];
	int err;

	step->op = *op;
	step->index = index;
	err = pmcx_step_check(plan->client, step, why);
	if (err)
		return err;

	if (op->mask) {
		plan->writes = true;
		plan->shared |= step->reg->domain != PMCX_DOMAIN_THREAD;
	} else if (step->reg->lease) {
		plan->leases |= BIT(step->reg->lease);
	}
	return 0;
}

static int fill(struct pmcx_plan *plan, const struct pmcx_msr_op __user *from,
		struct pmcx_refusal *why)
{
	struct pmcx_msr_op *ops = kvmalloc_array(plan->nr_steps, sizeof(*ops), PMCX_GFP_LARGE);
	int err = 0;
	u32 i;

	if (!ops)
		return -ENOMEM;
	if (copy_from_user(ops, from, plan->nr_steps * sizeof(*ops)))
		err = -EFAULT;
	else
		count_steps(plan, ops);

	for (i = 0; !err && i < plan->nr_steps; i++) {
		err = add_step(plan, &ops[i], i, why);
		if (i % PMCX_BATCH_ROUND == 0)
			cond_resched();
	}
	kvfree(ops);
	return err;
}

struct pmcx_plan *pmcx_plan_create(struct pmcx_client *client,
				   const struct pmcx_msr_op __user *ops, u32 nr_ops,
				   struct pmcx_refusal *why)
{
	struct pmcx_plan *plan = kvzalloc(pmcx_plan_size(nr_ops), PMCX_GFP_LARGE);
	int err;

	if (!plan || !zalloc_cpumask_var(&plan->cpus, GFP_KERNEL_ACCOUNT)) {
		kvfree(plan);
		return ERR_PTR(-ENOMEM);
	}
	plan->client = client;
	plan->first = (u32 *)&plan->steps[nr_ops];
	plan->nr_steps = nr_ops;
	plan->pid = task_tgid_nr(current);

	err = fill(plan, ops, why);
	if (err) {
		pmcx_plan_free(plan);
		return ERR_PTR(err);
	}
	return plan;
}

void pmcx_plan_free(struct pmcx_plan *plan)
{
	free_cpumask_var(plan->cpus);
	kvfree(plan);
}

bool pmcx_plan_allowed(const struct pmcx_plan *plan)
{
	u32 i;

	for (i = 0; i < plan->nr_steps; i++) {
		if (!pmcx_step_allowed(plan->client, &plan->steps[i]))
			return false;
		if (i % PMCX_BATCH_ROUND == 0)
			cond_resched();
	}
	return true;
}

bool pmcx_round_has_steps(int cpu, void *round)
{
	u32 from, to;

	pmcx_round_span(round, cpu, &from, &to);
	return from < to;
}

u64 pmcx_step_counter_mask(const struct pmcx_step *step)
{
	return step->reg->counter;
}
