// SPDX-License-Identifier: GPL-2.0
/*
 * pmcx: allowlisted MSRs (msr/), counter sets (counter/), and streams of samples
 * or of registers (stream/), behind one table of ioctls (ioctl.c).
 *
 * Each structure says which lock guards it. A lock may be taken inside those
 * above it here, and inside no other:
 *
 *  pmcx_policy_lock	one policy load or narrowing at a time
 *  pmcx_objects_lock	revocation; or else the exec_update_lock of a target
 *  pmcx_power_lock	the watches for hotplug and suspend
 *  pmcx_stream.lock
 *  pmcx_set.lock	or else pmcx_spaces.lock, and in that an mmap_lock
 *  pmcx_pool_lock	or else pmcx_probes_lock or pmcx_view.lock
 *  pmcx_cores_lock
 *  cpu_hotplug_lock	and perf's own mutexes, which it takes for counters
 *  pmcx_write_mutex	writes, holds and leases; the only one in a hotplug callback
 *  pmcx_clients_lock	or else pmcx_usage_lock
 *  pmcx_table_lock	raw; also inside the locks that tracepoints fire under
 *
 * None is held while user memory is touched. Meters, rings and the shadows of
 * leases belong to a CPU and have no lock. Overflow handlers and the scheduler's
 * probes neither allocate nor wake anyone; they ask a worker, through kick.h.
 */
#include <linux/miscdevice.h>
#include <linux/module.h>

#include "caps.h"
#include "client.h"
#include "counter/counter.h"
#include "kick.h"
#include "msr/msr.h"
#include "power.h"

struct workqueue_struct *pmcx_wq __ro_after_init;

static struct miscdevice pmcx_device = {
	.minor	= MISC_DYNAMIC_MINOR,
	.name	= "pmcx",
	.fops	= &pmcx_device_fops,
	.mode	= 0660,
};

static int __init pmcx_init(void)
{
	int err;

	pmcx_caps_init();

	pmcx_wq = alloc_workqueue("pmcx", WQ_UNBOUND | WQ_HIGHPRI, 0);
	if (!pmcx_wq)
		return -ENOMEM;
	err = pmcx_counter_init();
	if (err)
		goto destroy_wq;
	err = pmcx_msr_init();
	if (err)
		goto exit_counter;
	err = pmcx_power_init();
	if (err)
		goto exit_msr;
	err = misc_register(&pmcx_device);
	if (err)
		goto exit_power;
	return 0;

exit_power:
	pmcx_power_exit();
exit_msr:
	pmcx_msr_exit();
exit_counter:
	pmcx_counter_exit();
destroy_wq:
	destroy_workqueue(pmcx_wq);
	return err;
}
module_init(pmcx_init);

static void __exit pmcx_exit(void)
{
	misc_deregister(&pmcx_device);
	pmcx_power_exit();
	pmcx_msr_exit();
	pmcx_counter_exit();
	destroy_workqueue(pmcx_wq);
}
module_exit(pmcx_exit);

MODULE_DESCRIPTION("Allowlisted MSRs and raw performance counters through /dev/pmcx");
MODULE_LICENSE("GPL");
MODULE_VERSION(PMCX_VERSION);
