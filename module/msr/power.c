// SPDX-License-Identifier: GPL-2.0
/*
 * Held values are undone before a CPU goes offline or the machine sleeps, and
 * applied again after. A reboot or a kexec ends them.
 */
#include <linux/cpuhotplug.h>
#include <linux/freezer.h>
#include <linux/reboot.h>
#include <linux/suspend.h>

#include "hold.h"
#include "lease.h"
#include "power.h"
#include "undo.h"

/* Both change under pmcx_write_lock(). */
static bool suspending;
static bool shutting_down;

static DECLARE_WAIT_QUEUE_HEAD(resumed);
static enum cpuhp_state hotplug_state;

/* Takes pmcx_write_lock() for a write. Tasks still run for a while after the undo for a suspend. */
int pmcx_write_begin(void)
{
	int err;

	for (;;) {
		pmcx_write_lock();
		if (!suspending)
			return 0;
		pmcx_write_unlock();
		err = wait_event_freezable(resumed, !READ_ONCE(suspending));
		if (err)
			return err;
	}
}

bool pmcx_shutting_down(void)
{
	return shutting_down;
}

static void park(int cpu)
{
	pmcx_holds_park(cpu);
	pmcx_leases_park(cpu);
}

static void unpark(int cpu)
{
	pmcx_leases_unpark(cpu);
	pmcx_holds_unpark();
}

static int cpu_going_down(unsigned int cpu)
{
	pmcx_write_lock_hotplug();
	park(cpu);
	pmcx_write_unlock_hotplug();
	return 0;
}

static int cpu_came_up(unsigned int cpu)
{
	pmcx_write_lock_hotplug();
	if (!suspending)
		unpark(cpu);
	pmcx_write_unlock_hotplug();
	return 0;
}

static int on_sleep(struct notifier_block *block, unsigned long event, void *unused)
{
	const bool down = event == PM_SUSPEND_PREPARE || event == PM_HIBERNATION_PREPARE ||
			  event == PM_RESTORE_PREPARE;

	pmcx_write_lock();
	WRITE_ONCE(suspending, down);
	if (down)
		park(PMCX_ALL_CPUS);
	else
		unpark(PMCX_ALL_CPUS);
	pmcx_write_unlock();
	wake_up_all(&resumed);
	return NOTIFY_OK;
}

static int on_reboot(struct notifier_block *block, unsigned long event, void *unused)
{
	pmcx_write_lock();
	shutting_down = true;
	pmcx_undo_writer(0);
	pmcx_write_unlock();
	return NOTIFY_OK;
}

static struct notifier_block sleep_notifier = { .notifier_call = on_sleep };
static struct notifier_block reboot_notifier = { .notifier_call = on_reboot };

int __init pmcx_msr_power_init(void)
{
	const int state = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "pmcx/msr:online",
						    cpu_came_up, cpu_going_down);

	if (state < 0)
		return state;
	hotplug_state = state;
	/* These fail only for a block that is registered already. */
	register_pm_notifier(&sleep_notifier);
	register_reboot_notifier(&reboot_notifier);
	return 0;
}

void pmcx_msr_power_exit(void)
{
	unregister_reboot_notifier(&reboot_notifier);
	unregister_pm_notifier(&sleep_notifier);
	cpuhp_remove_state_nocalls(hotplug_state);
}
