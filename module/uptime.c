// SPDX-License-Identifier: GPL-2.0
/* How long each CPU has been online, and how often hotplug and suspend broke that. */
#include <linux/cpu.h>
#include <linux/mm.h>
#include <linux/percpu.h>
#include <linux/pmcx.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>
#include <linux/uaccess.h>

#include "client.h"
#include "uptime.h"

/* Under the hotplug lock. While a CPU is online, the clock has to be added to its time. */
static DEFINE_PER_CPU(struct pmcx_cpu_uptime, pmcx_uptimes);
static atomic_t pmcx_sleeps;

void pmcx_uptime_cpu_changed(unsigned int cpu, bool online)
{
	struct pmcx_cpu_uptime *uptime = per_cpu_ptr(&pmcx_uptimes, cpu);
	const u64 now = ktime_get_ns();

	uptime->time += online ? -now : now;
	uptime->hotplugs += !cpuhp_tasks_frozen;
	uptime->online = online;
}

void pmcx_uptime_sleep_changed(void)
{
	atomic_inc(&pmcx_sleeps);
}

long pmcx_uptime_ioctl(void *object, void *request)
{
	const struct pmcx_client *client = object;
	struct pmcx_uptime *uptime = request;
	const unsigned int count = min(uptime->nr_cpus, nr_cpu_ids);
	struct pmcx_cpu_uptime *cpus;
	unsigned int cpu;
	int err = 0;
	u64 now;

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
	if (copy_to_user(u64_to_user_ptr(uptime->cpus), cpus, count * sizeof(*cpus)))
		err = -EFAULT;
	kvfree(cpus);
	return err;
}
