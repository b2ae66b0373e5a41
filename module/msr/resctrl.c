// SPDX-License-Identifier: GPL-2.0
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/fs_context.h>
#include <linux/mount.h>
#include <linux/sched.h>
#include <linux/workqueue.h>

#include "compat.h"
#include "lock.h"
#include "resctrl.h"

#define POLL_JIFFIES	(HZ / 10)

/* Since Linux 6.18. The mode that is in force comes first. */
#define ASSIGN_MODE	"info/L3_MON/mbm_assign_mode"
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

static void mount_super(struct super_block *super, void *data)
{
	struct vfsmount **mount = data;
	struct fs_context *context = fs_context_for_mount(resctrl, SB_KERNMOUNT);

	if (IS_ERR(context))
		return;
	context->root = super->s_root;
	*mount = vfs_create_mount(context);
	context->root = NULL;
	put_fs_context(context);
}

static bool is_in_abmc_mode(struct vfsmount *mount)
{
	struct file *file = file_open_root_mnt(mount, ASSIGN_MODE, O_RDONLY, 0);
	char mode[sizeof(ABMC_MODE)] = "";
	loff_t start = 0;

	if (IS_ERR(file))
		return false;
	kernel_read(file, mode, sizeof(mode) - 1, &start);
	fput(file);
	/* Or resctrl would outlast its umount. */
	flush_delayed_fput();
	return !strcmp(mode, ABMC_MODE);
}

/*
 * Through a mount of its own, since the user's may be anywhere. That needs
 * namespaces, which a task that closes the device as it exits has given up.
 */
static void read_mode(struct work_struct *work)
{
	struct vfsmount *mount = NULL;

	iterate_supers_type(resctrl, mount_super, &mount);
	if (IS_ERR_OR_NULL(mount))
		return;
	WRITE_ONCE(uses_abmc, is_in_abmc_mode(mount));
	mntput(mount);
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
