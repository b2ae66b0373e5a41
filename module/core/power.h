/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_POWER_H
#define PMCX_POWER_H

#include <linux/list.h>
#include <linux/pmcx.h>

struct pmcx_client;

/**
 * struct pmcx_power_notifier - an owner of counters, timers or values on CPUs
 * @update: makes those fit the machine. While @asleep there must be none;
 *	otherwise it replaces those that went with their CPU. It is called when
 *	it is registered, after hotplug and around a suspend, may sleep, and
 *	does not hold the hotplug lock, which perf takes to make some counters
 * @node: under pmcx_power_lock, as are the calls
 */
struct pmcx_power_notifier {
	void (*update)(struct pmcx_power_notifier *notifier, bool asleep);
	struct list_head node;
};

void pmcx_power_register(struct pmcx_power_notifier *notifier,
			 void (*update)(struct pmcx_power_notifier *notifier, bool asleep));
void pmcx_power_unregister(struct pmcx_power_notifier *notifier);

/* Each grows whenever that CPU, or any CPU, goes offline or online. */
unsigned int pmcx_cpu_epoch(unsigned int cpu);
unsigned int pmcx_hotplug_epoch(void);

long pmcx_uptime_ioctl(struct pmcx_client *client, struct pmcx_uptime *uptime);

int pmcx_power_init(void);
void pmcx_power_exit(void);

#endif
