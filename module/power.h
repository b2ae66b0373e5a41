/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_POWER_H
#define PMCX_POWER_H

#include <linux/list.h>

/**
 * struct pmcx_power_watch - an owner of counters, timers or values on CPUs
 * @update: makes those fit the machine. While @asleep there must be none;
 *	otherwise it replaces those that went with their CPU. It is called when
 *	the watch is added, after hotplug and around a suspend, may sleep, and
 *	does not hold the hotplug lock, which perf takes to make some counters
 * @node: under pmcx_power_lock, as are the calls
 */
struct pmcx_power_watch {
	void (*update)(struct pmcx_power_watch *watch, bool asleep);
	struct list_head node;
};

void pmcx_power_watch(struct pmcx_power_watch *watch,
		      void (*update)(struct pmcx_power_watch *watch, bool asleep));
void pmcx_power_unwatch(struct pmcx_power_watch *watch);

/* Each grows whenever that CPU, or any CPU, goes offline or online. */
unsigned int pmcx_cpu_epoch(unsigned int cpu);
unsigned int pmcx_hotplug_epoch(void);

int pmcx_power_init(void);
void pmcx_power_exit(void);

#endif
