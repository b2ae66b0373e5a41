// SPDX-License-Identifier: GPL-2.0
/*
 * When registers may be written. Held values are undone before a CPU goes offline
 * or the machine sleeps, and applied again after. A reboot or a kexec ends them.
 */
#include <linux/cpu.h>
#include <linux/freezer.h>
#include <linux/reboot.h>

#include "hold.h"
#include "holders.h"
#include "lease.h"
#include "lock.h"
#include "msr.h"
#include "power.h"
#include "resctrl.h"
#include "undo.h"

/* Guards these two as well. */
DEFINE_MUTEX(pmcx_write_mutex);
static bool suspending;
static bool shutting_down;

static DECLARE_WAIT_QUEUE_HEAD(resumed);

static void take_mutex(void)
{
	enum pmcx_lease id;

	mutex_lock(&pmcx_write_mutex);
	/* Nothing tells of a mount of resctrl, so whoever comes next looks for one. */
	pmcx_for_each_lease_id(id)
		if (pmcx_lease_yields(id))
			pmcx_undo(pmcx_lease_owner(id), BIT(id), PMCX_REASON_HELD_BY_RESCTRL);
}

void pmcx_write_lock(void)
{
	pmcx_resctrl_ask();
	cpus_read_lock();
	take_mutex();
}

void pmcx_write_unlock(void)
{
	mutex_unlock(&pmcx_write_mutex);
	cpus_read_unlock();
}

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

static void set_parked(int cpu, bool parked)
{
	if (parked) {
		pmcx_holds_park(cpu);
		pmcx_leases_park(cpu);
	} else {
		pmcx_leases_unpark(cpu);
		pmcx_holds_unpark();
	}
}

void pmcx_msr_cpu_changed(unsigned int cpu, bool online)
{
	take_mutex();
	if (!suspending)
		set_parked(cpu, !online);
	mutex_unlock(&pmcx_write_mutex);
}

static void on_sleep(struct pmcx_power_watch *watch, bool asleep)
{
	if (asleep == suspending)
		return;
	pmcx_write_lock();
	WRITE_ONCE(suspending, asleep);
	set_parked(PMCX_ALL_CPUS, asleep);
	pmcx_write_unlock();
	wake_up_all(&resumed);
}

static int on_reboot(struct notifier_block *block, unsigned long event, void *unused)
{
	pmcx_write_lock();
	shutting_down = true;
	pmcx_holders_revoke(0);
	pmcx_write_unlock();
	return NOTIFY_OK;
}

static struct pmcx_power_watch sleep_watch;
static struct notifier_block reboot_notifier = { .notifier_call = on_reboot };

void __init pmcx_lock_init(void)
{
	pmcx_power_watch(&sleep_watch, on_sleep);
	register_reboot_notifier(&reboot_notifier);
}

void pmcx_lock_exit(void)
{
	unregister_reboot_notifier(&reboot_notifier);
	pmcx_power_unwatch(&sleep_watch);
}
