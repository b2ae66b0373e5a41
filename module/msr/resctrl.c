// SPDX-License-Identifier: GPL-2.0
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/sched.h>
#include <linux/workqueue.h>

#include "lock.h"
#include "resctrl.h"

#define POLL_JIFFIES	(HZ / 10)

/* Since Linux 6.18. The mode that is in force comes first. */
#define ASSIGN_MODE	"/sys/fs/resctrl/info/L3_MON/mbm_assign_mode"
#define ABMC_MODE	"[mbm_event]"

static struct file_system_type *resctrl __ro_after_init;
/* Unbound, and so away from isolated CPUs. */
static struct workqueue_struct *workers __ro_after_init;
static bool watching;
static bool uses_abmc;

/*
 * Walking its superblocks would sleep, and take s_umount inside the hotplug lock,
 * which umount takes the other way round.
 */
bool pmcx_resctrl_mounted(void)
{
	return resctrl && !hlist_empty(&resctrl->fs_supers);
}

bool pmcx_resctrl_uses_abmc(void)
{
	return READ_ONCE(uses_abmc);
}

/* Whether resctrl has put the current task into just these groups. */
bool pmcx_resctrl_has_task_in(u32 rmid, u32 closid)
{
#ifdef CONFIG_X86_CPU_RESCTRL
	return READ_ONCE(current->rmid) == rmid && READ_ONCE(current->closid) == closid;
#else
	return false;
#endif
}

/* In a worker, because a task that closes the device as it exits has no root directory. */
static void read_mode(struct work_struct *work)
{
	struct file *file = filp_open(ASSIGN_MODE, O_RDONLY, 0);
	char mode[sizeof(ABMC_MODE)] = "";
	loff_t start = 0;

	if (!IS_ERR(file)) {
		kernel_read(file, mode, sizeof(mode) - 1, &start);
		fput(file);
		/* Or umount would find it busy. */
		flush_delayed_fput();
	}
	WRITE_ONCE(uses_abmc, !strcmp(mode, ABMC_MODE));
}

static DECLARE_WORK(mode_work, read_mode);

void pmcx_resctrl_ask(void)
{
	if (!READ_ONCE(watching) || !pmcx_resctrl_mounted())
		return;
	queue_work(workers, &mode_work);
	flush_work(&mode_work);
}

static void poll_mount(struct work_struct *work)
{
	if (pmcx_resctrl_mounted()) {
		pmcx_write_lock();
		pmcx_write_unlock();
	}
	if (READ_ONCE(watching))
		queue_delayed_work(workers, to_delayed_work(work), POLL_JIFFIES);
}

static DECLARE_DELAYED_WORK(poll_work, poll_mount);

void pmcx_resctrl_watch(bool on)
{
	WRITE_ONCE(watching, on);
	WRITE_ONCE(uses_abmc, false);
	if (on && resctrl)
		queue_delayed_work(workers, &poll_work, POLL_JIFFIES);
}

int __init pmcx_resctrl_init(void)
{
	workers = alloc_workqueue("pmcx_resctrl", WQ_UNBOUND, 0);
	if (!workers)
		return -ENOMEM;
	/* It is built in and never unregistered, so there is no reference to drop. */
	if (IS_ENABLED(CONFIG_X86_CPU_RESCTRL) &&
	    (boot_cpu_has(X86_FEATURE_CQM) || boot_cpu_has(X86_FEATURE_RDT_A)))
		resctrl = get_fs_type("resctrl");
	return 0;
}

void pmcx_resctrl_exit(void)
{
	cancel_delayed_work_sync(&poll_work);
	destroy_workqueue(workers);
}
