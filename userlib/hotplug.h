/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The inside of a struct pmcx_hotplug, from which raw counters take each CPU's time. */
#ifndef LIBPMCX_HOTPLUG_INTERNAL_H
#define LIBPMCX_HOTPLUG_INTERNAL_H

#include "internal.h"

/**
 * struct pmcx_hotplug - the last two answers to PMCX_UPTIME
 * @dev: is asked
 * @now: by CPU
 * @before: likewise
 * @nr_cpus: in both
 * @sleeps: the module's count
 * @slept: between the two
 * @room: for both
 */
struct pmcx_hotplug {
	int dev;
	struct pmcx_cpu_uptime *now, *before;
	unsigned int nr_cpus;
	uint32_t sleeps;
	bool slept;
	struct pmcx_cpu_uptime room[];
};

#endif
