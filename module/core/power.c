// SPDX-License-Identifier: GPL-2.0
/*
 * CPU hotplug and suspend. Both reset registers, stop timers and kill perf's
 * per-CPU counters, the last silently: reads go on succeeding.
 */
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/mm.h>
#include <linux/percpu.h>
#include <linux/pmcx.h>
#include <linux/slab.h>
#include <linux/suspend.h>
#include <linux/timekeeping.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#include "core/client.h"
#include "core/deferred.h"
#include "core/feature.h"
#include "core/power.h"
#include "core/request.h"

/* Under the hotplug lock. While a CPU is online, the clock has to be added to its time. */
static DEFINE_PER_CPU(struct pmcx_cpu_uptime, pmcx_uptimes);
static atomic_t pmcx_sleeps;

static void update_uptime(unsigned int cpu, bool online)
{
	struct pmcx_cpu_uptime *uptime = per_cpu_ptr(&pmcx_uptimes, cpu);
	const u64 now = ktime_get_ns();

	uptime->time += online ? -now : now;
	uptime->hotplugs += !cpuhp_tasks_frozen;
	uptime->online = online;
}

long pmcx_uptime_ioctl(struct pmcx_client *client, struct pmcx_uptime *uptime)
{
	const unsigned int count = min(uptime->nr_cpus, nr_cpu_ids);
	struct pmcx_cpu_uptime *cpus;
	unsigned int cpu;
	int err;
	u64 now;

	if (uptime->reserved)
		return -EINVAL;
	/* A fault in the caller's memory must not keep the hotplug lock. */
	cpus = kvcalloc(count, sizeof(*cpus), GFP_KERNEL_ACCOUNT);
	if (!cpus)
		return -ENOMEM;

	cpus_read_lock();
	now = ktime_get_ns();
	for_each_cpu_and(cpu, client->cpus, cpu_possible_mask) {
		if (cpu >= count)
			break;
		cpus[cpu] = per_cpu(pmcx_uptimes, cpu);
		if (cpus[cpu].online)
			cpus[cpu].time += now;
	}
	uptime->sleeps = atomic_read(&pmcx_sleeps);
	cpus_read_unlock();

	uptime->nr_cpus = nr_cpu_ids;
	err = pmcx_array_to_user(cpus, count, online, uptime->cpus, uptime->cpu_size);
	kvfree(cpus);
	return err;
}

static DEFINE_MUTEX(pmcx_power_lock);
static LIST_HEAD(pmcx_power_notifiers);
static bool pmcx_asleep;

static DEFINE_PER_CPU(unsigned int, pmcx_epoch);
static atomic_t pmcx_epochs;
static enum cpuhp_state pmcx_cpuhp;

unsigned int pmcx_cpu_epoch(unsigned int cpu)
{
	return READ_ONCE(per_cpu(pmcx_epoch, cpu));
}

unsigned int pmcx_hotplug_epoch(void)
{
	return atomic_read(&pmcx_epochs);
}

void pmcx_power_register(struct pmcx_power_notifier *notifier,
			 void (*update)(struct pmcx_power_notifier *notifier, bool asleep))
{
	notifier->update = update;
	mutex_lock(&pmcx_power_lock);
	list_add_tail(&notifier->node, &pmcx_power_notifiers);
	update(notifier, pmcx_asleep);
	mutex_unlock(&pmcx_power_lock);
}

void pmcx_power_unregister(struct pmcx_power_notifier *notifier)
{
	mutex_lock(&pmcx_power_lock);
	list_del(&notifier->node);
	mutex_unlock(&pmcx_power_lock);
}

static void notify_all(void)
{
	struct pmcx_power_notifier *notifier;

	lockdep_assert_held(&pmcx_power_lock);
	list_for_each_entry(notifier, &pmcx_power_notifiers, node) {
		notifier->update(notifier, pmcx_asleep);
		cond_resched();
	}
}

static void after_hotplug(struct work_struct *work)
{
	/* perf deals with a dying CPU's counters after our callback. */
	cpus_read_lock();
	atomic_inc(&pmcx_epochs);
	cpus_read_unlock();

	mutex_lock(&pmcx_power_lock);
	notify_all();
	mutex_unlock(&pmcx_power_lock);
}

static DECLARE_WORK(pmcx_hotplug_work, after_hotplug);

static int cpu_changed(unsigned int cpu, bool online)
{
	const struct pmcx_feature *feature;

	update_uptime(cpu, online);
	this_cpu_inc(pmcx_epoch);
	pmcx_for_each_feature(feature)
		if (feature->cpu_changed)
			feature->cpu_changed(cpu, online);
	queue_work(pmcx_wq, &pmcx_hotplug_work);
	return 0;
}

static int cpu_came(unsigned int cpu)
{
	return cpu_changed(cpu, true);
}

static int cpu_going(unsigned int cpu)
{
	return cpu_changed(cpu, false);
}

static int sleep_changed(struct notifier_block *block, unsigned long action, void *unused)
{
	atomic_inc(&pmcx_sleeps);
	mutex_lock(&pmcx_power_lock);
	pmcx_asleep = action == PM_SUSPEND_PREPARE || action == PM_HIBERNATION_PREPARE ||
		      action == PM_RESTORE_PREPARE;
	notify_all();
	mutex_unlock(&pmcx_power_lock);
	return NOTIFY_OK;
}

static struct notifier_block pmcx_sleep_notifier = { .notifier_call = sleep_changed };

int __init pmcx_power_init(void)
{
	const int state = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "pmcx:online", cpu_came,
					    cpu_going);

	if (state < 0)
		return state;
	pmcx_cpuhp = state;
	/* This fails only for a block that is registered already. */
	register_pm_notifier(&pmcx_sleep_notifier);
	return 0;
}

void pmcx_power_exit(void)
{
	unregister_pm_notifier(&pmcx_sleep_notifier);
	cpuhp_remove_state(pmcx_cpuhp);
	cancel_work_sync(&pmcx_hotplug_work);
}
