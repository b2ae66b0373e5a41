// SPDX-License-Identifier: GPL-2.0
/* Watches: streams that a timer on each CPU of a batch feeds. */
#include <linux/cgroup.h>
#include <linux/file.h>
#include <linux/mm.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "core/request.h"
#include "stream/stream.h"
#include "stream/watch.h"

/* What its interrupt adds to a timer's charge. */
#define READS_PER_INTERRUPT	8

#define to_watch(s)	container_of(s, struct watch, stream)

static bool in_top_cpuset(struct task_struct *task)
{
	bool top = true;

#ifdef CONFIG_CPUSETS
	rcu_read_lock();
	top = !task_css(task, cpuset_cgrp_id)->parent;
	rcu_read_unlock();
#endif
	return top;
}

/* The kernel does not show a module a cpuset's CPUs, but keeps each affinity within them. */
bool pmcx_watch_may_use(const struct watch *watch, unsigned int cpu)
{
	struct task_struct *opener = watch->opener;

	return !opener || cpumask_test_cpu(cpu, &opener->cpus_mask) || in_top_cpuset(opener);
}

static void watch_update(struct pmcx_power_notifier *power, bool asleep)
{
	struct watch *watch = container_of(power, struct watch, power);

	mutex_lock(&watch->stream.lock);
	watch->start = watch->start ?: ktime_get_ns();
	if (!watch->stream.state)
		pmcx_posts_update(watch, asleep);
	mutex_unlock(&watch->stream.lock);
}

static bool watch_allowed(struct pmcx_stream *stream)
{
	return pmcx_plan_allowed(to_watch(stream)->plan);
}

static void watch_count(struct pmcx_stream *stream, struct pmcx_stream_totals *totals)
{
	const struct watch *watch = to_watch(stream);
	unsigned int cpu;

	totals->count.status = watch->status;
	for_each_cpu(cpu, watch->plan->cpus)
		totals->count.status |= READ_ONCE(watch->posts[cpu].status);
}

static void watch_stop(struct pmcx_stream *stream)
{
	struct watch *watch = to_watch(stream);

	if (watch->posts)
		pmcx_posts_stop(watch);
}

static void watch_free(struct pmcx_stream *stream)
{
	struct watch *watch = to_watch(stream);

	if (watch->posts)
		pmcx_power_unregister(&watch->power);
	kvfree(watch->posts);
	kvfree(watch->odometers);
	kvfree(watch->results);
	if (watch->batch)
		fput(watch->batch);
	if (watch->opener)
		put_task_struct(watch->opener);
}

static const struct pmcx_source watch_source = {
	.name		= "[pmcx-watch]",
	.size		= sizeof(struct watch),
	.allowed	= watch_allowed,
	.count		= watch_count,
	.stop		= watch_stop,
	.free		= watch_free,
};

static int take_batch(struct watch *watch, int fd, struct pmcx_refusal *why)
{
	const struct pmcx_plan *plan;
	u64 charge;

	watch->batch = fget(fd);
	plan = watch->batch ? pmcx_batch_plan(watch->batch) : NULL;
	if (!plan || plan->client != watch->stream.object.client)
		return -EBADF;
	if (plan->writes)
		return -EINVAL;
	if (plan->longest > PMCX_MAX_WATCHED)
		return pmcx_refuse(why, PMCX_REASON_LIMIT, PMCX_NO_INDEX, PMCX_MAX_WATCHED);
	if (!pmcx_plan_allowed(plan))
		return pmcx_refuse(why, PMCX_REASON_REVOKED, PMCX_NO_INDEX, 0);
	watch->plan = plan;

	charge = DIV_ROUND_UP((plan->longest + READS_PER_INTERRUPT) * PMCX_TIMER_UNIT_NS,
			      watch->interval);
	return pmcx_object_charge(&watch->stream.object, PMCX_QUOTA_TIMERS,
				  charge * cpumask_weight(plan->cpus), why);
}

/* A CPU that is offline is in no cpuset, and is judged when it comes. */
static int confine(struct watch *watch, struct pmcx_refusal *why)
{
	const struct pmcx_plan *plan = watch->plan;
	unsigned int cpu;

	if (!watch->stream.object.usage)
		return 0;
	watch->opener = get_task_struct(current);
	for_each_cpu_and(cpu, plan->cpus, cpu_active_mask)
		if (!pmcx_watch_may_use(watch, cpu))
			return pmcx_refuse(why, PMCX_REASON_NO_PRIVILEGE,
					   plan->steps[plan->first[cpu]].index, PMCX_RIGHT_SYSTEM);
	return 0;
}

static int set_up(struct watch *watch, struct pmcx_watch_open *open)
{
	const bool rings = !(open->header.flags & PMCX_WATCH_LATEST_ONLY);
	struct pmcx_refusal *why = &open->header.refusal;
	const struct pmcx_plan *plan;
	unsigned int cpu, i = 0;
	int err;

	err = take_batch(watch, open->batch, why) ?: confine(watch, why);
	if (err)
		return err;
	plan = watch->plan;

	open->rings.wakeup = open->rings.wakeup ?: 1;
	err = pmcx_stream_add_rings(&watch->stream, &open->rings,
				    rings ? cpumask_weight(plan->cpus) : 0, plan->nr_steps, why);
	if (err)
		return err;

	watch->results = kvzalloc(plan->results_size, PMCX_GFP_LARGE);
	watch->odometers = kvcalloc(plan->nr_steps, sizeof(*watch->odometers), PMCX_GFP_LARGE);
	if (watch->results && watch->odometers)
		watch->posts = kvcalloc(nr_cpu_ids, sizeof(*watch->posts), GFP_KERNEL_ACCOUNT);
	if (!watch->posts)
		return -ENOMEM;

	for_each_cpu(cpu, plan->cpus)
		pmcx_post_init(watch, cpu, rings ? &watch->stream.writers[i++] : NULL);
	pmcx_power_register(&watch->power, watch_update);
	return 0;
}

long pmcx_watch_open_ioctl(struct pmcx_client *client, struct pmcx_watch_open *open)
{
	struct pmcx_refusal *why = &open->header.refusal;
	struct watch *watch;

	if (open->reserved || open->interval >= BIT_ULL(60))
		return -EINVAL;
	if (open->interval < PMCX_MIN_INTERVAL)
		return pmcx_refuse(why, PMCX_REASON_LIMIT, PMCX_NO_INDEX, PMCX_MIN_INTERVAL);

	watch = pmcx_stream_create(&watch_source, client, why);
	if (IS_ERR(watch))
		return PTR_ERR(watch);
	watch->interval = open->interval;
	return pmcx_stream_publish(&watch->stream, set_up(watch, open));
}
