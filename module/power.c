// SPDX-License-Identifier: GPL-2.0
/*
 * CPU hotplug and suspend. Both reset registers, stop timers and kill perf's
 * per-CPU counters, the last silently: reads go on succeeding.
 */
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/suspend.h>
#include <linux/workqueue.h>

#include "counter/counter.h"
#include "kick.h"
#include "msr/msr.h"
#include "power.h"
#include "uptime.h"

static DEFINE_MUTEX(pmcx_power_lock);
static LIST_HEAD(pmcx_power_watches);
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

void pmcx_power_watch(struct pmcx_power_watch *watch,
		      void (*update)(struct pmcx_power_watch *watch, bool asleep))
{
	watch->update = update;
	mutex_lock(&pmcx_power_lock);
	list_add_tail(&watch->node, &pmcx_power_watches);
	update(watch, pmcx_asleep);
	mutex_unlock(&pmcx_power_lock);
}

void pmcx_power_unwatch(struct pmcx_power_watch *watch)
{
	mutex_lock(&pmcx_power_lock);
	list_del(&watch->node);
	mutex_unlock(&pmcx_power_lock);
}

static void update_watches(void)
{
	struct pmcx_power_watch *watch;

	lockdep_assert_held(&pmcx_power_lock);
	list_for_each_entry(watch, &pmcx_power_watches, node) {
		watch->update(watch, pmcx_asleep);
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
	update_watches();
	mutex_unlock(&pmcx_power_lock);
}

static DECLARE_WORK(pmcx_hotplug_work, after_hotplug);

static int cpu_changed(unsigned int cpu, bool online)
{
	pmcx_uptime_cpu_changed(cpu, online);
	pmcx_msr_cpu_changed(cpu, online);

	local_irq_disable();
	pmcx_counter_cpu_changed(online);
	this_cpu_inc(pmcx_epoch);
	local_irq_enable();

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
	pmcx_uptime_sleep_changed();
	mutex_lock(&pmcx_power_lock);
	pmcx_asleep = action == PM_SUSPEND_PREPARE || action == PM_HIBERNATION_PREPARE ||
		      action == PM_RESTORE_PREPARE;
	update_watches();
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
