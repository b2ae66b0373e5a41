// SPDX-License-Identifier: GPL-2.0
/* A batch: a plan and its results, behind a descriptor. */
#include <linux/module.h>
#include <linux/timekeeping.h>

#include "buffer.h"
#include "check.h"
#include "ioctl.h"
#include "lock.h"
#include "msr.h"
#include "write.h"

/**
 * struct pmcx_batch - what its descriptor stands for
 * @object: its place among all objects
 * @plan: what it does
 * @results: a struct pmcx_msr_result for each step
 * @keep: its writes are neither held nor undone
 * @revoked: for good. Read with preemption off, or under pmcx_write_lock()
 */
struct pmcx_batch {
	struct pmcx_object object;
	struct pmcx_plan *plan;
	struct pmcx_buffer results;
	bool keep;
	bool revoked;
};

struct reading {
	struct pmcx_round round;
	struct pmcx_msr_result *results;
	bool failed;
};

static void mark(const struct pmcx_batch *batch, u32 from, u32 to, enum pmcx_reason reason)
{
	const struct pmcx_msr_result failure = { .time = ktime_get_ns(), .reason = reason };
	struct pmcx_msr_result *results = batch->results.data;

	for (; from < to; from++)
		results[batch->plan->steps[from].index] = failure;
}

static noinline void mark_offline(const struct pmcx_batch *batch, struct reading *reading)
{
	unsigned int cpu;
	u32 from, to;

	for_each_cpu(cpu, batch->plan->cpus) {
		if (cpu_online(cpu))
			continue;
		pmcx_round_span(&reading->round, cpu, &from, &to);
		mark(batch, from, to, PMCX_REASON_CPU_OFFLINE);
		reading->failed = true;
	}
}

static void read_round(void *info)
{
	struct reading *reading = container_of(info, struct reading, round);
	u32 from, to;

	pmcx_round_span(&reading->round, smp_processor_id(), &from, &to);
	if (!pmcx_plan_read(reading->round.plan, from, to, ktime_get_ns(), reading->results))
		WRITE_ONCE(reading->failed, true);
}

static noinline int refuse_first_failure(const struct pmcx_batch *batch, struct pmcx_refusal *why)
{
	const struct pmcx_msr_result *results = batch->results.data;
	const struct pmcx_step *first = NULL;
	u32 i, reason = 0;

	for (i = 0; i < batch->plan->nr_steps; i++) {
		const struct pmcx_step *step = &batch->plan->steps[i];
		const u32 its = READ_ONCE(results[step->index].reason);

		if (its && (!first || step->index < first->index)) {
			first = step;
			reason = its;
		}
	}
	/* Another thread's run of the batch may have made them all good. */
	return first ? pmcx_deny(first, reason, 0, why) : 0;
}

static int run_reads(const struct pmcx_batch *batch, struct pmcx_refusal *why)
{
	const struct pmcx_plan *plan = batch->plan;
	struct reading reading = { .round.plan = plan, .results = batch->results.data };

	for (;;) {
		/* Until the round ends, no CPU goes offline and no withdrawal returns. */
		preempt_disable();
		if (unlikely(READ_ONCE(batch->revoked))) {
			preempt_enable();
			mark(batch, 0, plan->nr_steps, PMCX_REASON_REVOKED);
			return refuse_first_failure(batch, why);
		}
		if (unlikely(!cpumask_subset(plan->cpus, cpu_online_mask)))
			mark_offline(batch, &reading);
		pmcx_round_run(&reading.round, read_round);
		preempt_enable();

		reading.round.offset += PMCX_BATCH_ROUND;
		if (reading.round.offset >= plan->longest)
			return unlikely(reading.failed) ? refuse_first_failure(batch, why) : 0;
		cond_resched();
	}
}

static noinline int run_writes(struct pmcx_batch *batch, struct pmcx_refusal *why)
{
	struct pmcx_plan *plan = batch->plan;
	int err = pmcx_write_begin();

	if (err)
		return err;
	if (READ_ONCE(batch->revoked))
		err = pmcx_deny(&plan->steps[0], PMCX_REASON_REVOKED, 0, why);
	else
		err = pmcx_plan_write(plan, batch->keep, batch->results.data, why);
	if (err)
		mark(batch, 0, plan->nr_steps, why->reason ?: PMCX_REASON_FAULTED);
	pmcx_write_unlock();
	return err;
}

long pmcx_batch_run_ioctl(void *object, void *request)
{
	struct pmcx_header *header = request;
	struct pmcx_batch *batch = object;

	return batch->plan->writes ? run_writes(batch, &header->refusal) :
				     run_reads(batch, &header->refusal);
}

static void batch_recheck(struct pmcx_object *object)
{
	struct pmcx_batch *batch = container_of(object, struct pmcx_batch, object);

	if (!pmcx_plan_allowed(batch->plan) ||
	    (batch->keep && !(pmcx_client_rights(object->client) & PMCX_RIGHT_RAWIO)))
		WRITE_ONCE(batch->revoked, true);
}

static void batch_free(struct pmcx_batch *batch)
{
	pmcx_buffer_free(&batch->results);
	if (batch->plan)
		pmcx_plan_free(batch->plan);
	pmcx_object_free(&batch->object);
}

static int batch_release(struct inode *inode, struct file *file)
{
	struct pmcx_batch *batch = file->private_data;

	pmcx_object_withdraw(&batch->object);
	batch_free(batch);
	return 0;
}

static int batch_mmap(struct file *file, struct vm_area_struct *vma)
{
	const struct pmcx_batch *batch = file->private_data;

	return pmcx_buffer_mmap(&batch->results, vma, false);
}

const struct file_operations pmcx_batch_fops = {
	.owner		= THIS_MODULE,
	.release	= batch_release,
	.mmap		= batch_mmap,
	.unlocked_ioctl	= pmcx_ioctl,
	.compat_ioctl	= compat_ptr_ioctl,
};

const struct pmcx_plan *pmcx_batch_plan(struct file *file)
{
	const struct pmcx_batch *batch = file->private_data;

	return file->f_op == &pmcx_batch_fops ? batch->plan : NULL;
}

static int check_writes(const struct pmcx_batch *batch, struct pmcx_refusal *why)
{
	const struct pmcx_plan *plan = batch->plan;
	int err = 0;
	u32 i;

	if (!plan->writes)
		return batch->keep ? -EINVAL : 0;
	for (i = 0; !err && i < plan->nr_steps; i++)
		if (plan->steps[i].op.mask)
			err = pmcx_step_check_keep(plan->client, &plan->steps[i], batch->keep, why);
	return err ?: pmcx_check_lockdown(plan->steps, why);
}

static int batch_prepare(struct pmcx_batch *batch, struct pmcx_batch_open *open)
{
	struct pmcx_refusal *why = &open->header.refusal;
	struct pmcx_plan *plan;
	int err;

	err = pmcx_object_charge(&batch->object, PMCX_QUOTA_PAGES,
				 PFN_UP(pmcx_plan_size(open->nr_ops)), why);
	if (err)
		return err;
	plan = pmcx_plan_create(batch->object.client, u64_to_user_ptr(open->ops), open->nr_ops,
				why);
	if (IS_ERR(plan))
		return PTR_ERR(plan);
	batch->plan = plan;
	batch->keep = open->header.flags & PMCX_MSR_KEEP;

	return check_writes(batch, why) ?:
	       pmcx_buffer_alloc(&batch->results, &batch->object,
				 open->nr_ops * sizeof(struct pmcx_msr_result), why);
}

long pmcx_batch_open_ioctl(void *object, void *request)
{
	struct pmcx_batch_open *open = request;
	struct pmcx_refusal *why = &open->header.refusal;
	struct pmcx_batch *batch;
	int ret;

	if (open->reserved || !open->nr_ops)
		return -EINVAL;
	if (open->nr_ops > PMCX_MAX_OPS)
		return pmcx_refuse(why, PMCX_REASON_LIMIT, PMCX_NO_INDEX, PMCX_MAX_OPS);

	batch = pmcx_object_alloc(sizeof(*batch), object, why);
	if (IS_ERR(batch))
		return PTR_ERR(batch);
	ret = batch_prepare(batch, open) ?:
	      pmcx_object_publish(&batch->object, batch_recheck, "[pmcx-batch]", &pmcx_batch_fops,
				  batch);
	if (ret < 0)
		batch_free(batch);
	return ret;
}
