// SPDX-License-Identifier: GPL-2.0
/*
 * The perf kernel counters of a sampler. They are never pooled, since a period
 * belongs to one user, and never pinned. perf passes a task's on to its children,
 * and drops them at an exec that gains privilege.
 */
#include <linux/slab.h>

#include "sampler.h"

/*
 * @has_twin: a later counter, for another type of core, has the same task or CPU.
 * The list has the latest first, so that one is also read first, and its time
 * enabled is a time in which both were.
 */
struct counter {
	struct list_head node;
	struct perf_event *event;
	bool has_twin;
};

/* Returns perf's error, or -ENOMEM. */
static int add_counter(struct sampler *sampler, struct perf_event_attr *attr, int cpu,
		       struct task_struct *task, bool twin)
{
	struct counter *counter = kmalloc(sizeof(*counter), GFP_KERNEL_ACCOUNT);
	struct perf_event *event;

	if (!counter)
		return -ENOMEM;

	attr->sample_period = sampler->period;
	if (sampler->flags & PMCX_SAMPLE_BRANCHES) {
		attr->sample_type = PERF_SAMPLE_BRANCH_STACK;
		attr->sample_max_stack = sampler->sink.max_branches;
		attr->branch_sample_type = PERF_SAMPLE_BRANCH_ANY |
					   (attr->exclude_user ? 0 : PERF_SAMPLE_BRANCH_USER) |
					   (attr->exclude_kernel ? 0 : PERF_SAMPLE_BRANCH_KERNEL);
	}
	event = pmcx_event_create(attr, cpu, task, pmcx_sink_overflow, &sampler->sink);
	if (IS_ERR(event)) {
		kfree(counter);
		return PTR_ERR(event);
	}
	if (twin)
		list_first_entry(&sampler->counters, struct counter, node)->has_twin = true;
	*counter = (struct counter){ .event = event };
	list_add(&counter->node, &sampler->counters);
	return 0;
}

static void read_counter(const struct counter *counter, struct pmcx_count *sum)
{
	u64 enabled, counted;

	sum->value += perf_event_read_value(counter->event, &enabled, &counted);
	sum->time_enabled += counter->has_twin ? 0 : enabled;
	sum->time_counted += counted;
}

static void retire(struct sampler *sampler, struct counter *counter)
{
	/* No sample may come after the count that is to explain it. */
	perf_event_disable(counter->event);
	read_counter(counter, &sampler->past);
	perf_event_release_kernel(counter->event);
	list_del(&counter->node);
	kfree(counter);
	cond_resched();
}

static int attach_task(struct task_struct *task, void *data)
{
	struct sampler *sampler = data;
	struct perf_event_attr attr;
	unsigned int i, pmu;
	int err;

	for (i = 0; i < sampler->nr_specs; i++) {
		for (pmu = 0; pmu < pmcx_event_pmus(&sampler->specs[i]); pmu++) {
			err = pmcx_object_charge(&sampler->stream.object, PMCX_QUOTA_COUNTERS, 1,
						 sampler->why);
			if (err)
				return err;

			pmcx_event_task_attr(&attr, &sampler->specs[i], pmu);
			attr.inherit = sampler->target.scope == PMCX_SCOPE_PROCESS;
			attr.enable_on_exec = !!(sampler->flags & PMCX_SAMPLE_ON_EXEC);
			attr.disabled = attr.enable_on_exec;
			err = add_counter(sampler, &attr, -1, task, i || pmu);
			if (err == -ESRCH)
				return err;
			if (err)
				return pmcx_event_refuse(err, i, sampler->why);
		}
	}
	return 0;
}

static int attach_cpu(struct sampler *sampler, unsigned int cpu)
{
	struct perf_event_attr attr;
	unsigned int i;
	int err;

	for (i = 0; i < sampler->nr_specs; i++) {
		pmcx_event_cpu_attr(&attr, &sampler->specs[i]);
		err = add_counter(sampler, &attr, cpu, NULL,
				  cpumask_test_cpu(cpu, sampler->covered));
		if (!err)
			cpumask_set_cpu(cpu, sampler->covered);
		else if (err != -ENOENT || !sampler->specs[i].one_core_type)
			return cpu_online(cpu) ? err : 0;
	}
	if (!cpumask_test_cpu(cpu, sampler->covered))
		sampler->past.status |= PMCX_COUNT_OTHER_CORE;
	return 0;
}

/* Gives counters to the target's CPUs that lack them. Returns the first error. */
static int attach_cpus(struct sampler *sampler)
{
	unsigned int cpu;
	int err, first = 0;

	for_each_cpu_and(cpu, sampler->target.cpus, cpu_online_mask) {
		err = cpumask_test_cpu(cpu, sampler->covered) ? 0 : attach_cpu(sampler, cpu);
		first = first ?: err;
	}
	return first;
}

static void follow_cpus(struct sampler *sampler, bool asleep)
{
	struct counter *counter, *next;
	unsigned int before;

	list_for_each_entry_safe(counter, next, &sampler->counters, node) {
		if (!asleep && !pmcx_event_is_dead(counter->event))
			continue;
		sampler->past.status |= asleep ? PMCX_COUNT_SUSPENDED : PMCX_COUNT_OFFLINE;
		cpumask_clear_cpu(counter->event->cpu, sampler->covered);
		retire(sampler, counter);
	}
	if (asleep)
		return;

	before = cpumask_weight(sampler->covered);
	if (attach_cpus(sampler))
		sampler->past.status |= PMCX_COUNT_MISSED;
	if (before && cpumask_weight(sampler->covered) > before)
		sampler->past.status |= PMCX_COUNT_OFFLINE;
}

static void sampler_update(struct pmcx_power_watch *watch, bool asleep)
{
	struct sampler *sampler = container_of(watch, struct sampler, power);

	mutex_lock(&sampler->stream.lock);
	if (!sampler->stream.state)
		follow_cpus(sampler, asleep);
	mutex_unlock(&sampler->stream.lock);
}

static int start_tasks(struct sampler *sampler)
{
	int err = pmcx_roster_init(&sampler->roster, NULL,
				   sampler->target.scope == PMCX_SCOPE_PROCESS, sampler->why);

	if (err)
		return err;
	sampler->has_roster = true;
	err = pmcx_target_attach(&sampler->target, sampler->stream.object.client, &sampler->roster,
				 sampler->flags & PMCX_SAMPLE_ON_EXEC, attach_task, sampler,
				 sampler->why);
	/* A task born meanwhile may have come before its parent's counter. */
	if (READ_ONCE(sampler->roster.births))
		sampler->past.status |= PMCX_COUNT_MISSED;
	return err;
}

static int start_cpus(struct sampler *sampler)
{
	int err;

	if (!zalloc_cpumask_var(&sampler->covered, GFP_KERNEL_ACCOUNT))
		return -ENOMEM;
	err = attach_cpus(sampler);
	if (err || list_empty(&sampler->counters))
		return pmcx_event_refuse(err ?: -ENOENT, 0, sampler->why);

	pmcx_power_watch(&sampler->power, sampler_update);
	sampler->has_power = true;
	return 0;
}

int pmcx_counters_start(struct sampler *sampler)
{
	return sampler->target.task ? start_tasks(sampler) : start_cpus(sampler);
}

void pmcx_counters_read(const struct sampler *sampler, struct pmcx_count *count)
{
	struct counter *counter;

	*count = sampler->past;
	list_for_each_entry(counter, &sampler->counters, node) {
		read_counter(counter, count);
		cond_resched();
	}
	if (sampler->has_roster && !sampler->stream.state)
		count->status |= READ_ONCE(sampler->roster.status);

	count->time_counted = min(count->time_counted, count->time_enabled);
	if (count->time_counted < count->time_enabled)
		count->status |= PMCX_COUNT_PARTIAL;
}

/* Once the sink is closed. When this returns, no handler is running. */
void pmcx_counters_stop(struct sampler *sampler)
{
	struct counter *counter, *next;
	bool software = false;
	unsigned int i;

	/* perf's IPIs wait for an NMI, but can overtake a software event's handler. */
	for (i = 0; i < sampler->nr_specs; i++)
		software |= sampler->specs[i].kind != PMCX_KIND_CORE;
	if (software && !list_empty(&sampler->counters))
		synchronize_rcu();

	list_for_each_entry_safe(counter, next, &sampler->counters, node)
		retire(sampler, counter);
	if (sampler->has_roster)
		sampler->past.status |= READ_ONCE(sampler->roster.status);
}

/* Without the stream's lock, which is taken under that of the power watches. */
void pmcx_counters_free(struct sampler *sampler)
{
	if (sampler->has_power)
		pmcx_power_unwatch(&sampler->power);
	if (sampler->has_roster)
		pmcx_roster_destroy(&sampler->roster);
	free_cpumask_var(sampler->covered);
}
