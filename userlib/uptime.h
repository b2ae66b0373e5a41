/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Noticing hotplug and suspend, for the holder of a lease. */
#ifndef LIBPMCX_UPTIME_H
#define LIBPMCX_UPTIME_H

#include <pmcx.h>

/**
 * struct lib_uptime - the last two answers to PMCX_UPTIME
 * @now: by CPU
 * @before: likewise
 * @nr_cpus: in both
 * @sleeps: the module's count
 * @slept: between the two
 */
struct lib_uptime {
	struct pmcx_cpu_uptime *now, *before;
	unsigned int nr_cpus;
	uint32_t sleeps;
	bool slept;
};

/* @uptime needs lib_uptime_free() even after a failure. */
int lib_uptime_init(int dev, struct lib_uptime *uptime);
void lib_uptime_free(struct lib_uptime *uptime);

/* Returns the marks of all CPUs together, or an error. */
int lib_uptime_update(int dev, struct lib_uptime *uptime);

/* PMCX_COUNT_OFFLINE and _SUSPENDED, for the time between the last two updates. */
uint32_t lib_uptime_marks(const struct lib_uptime *uptime, unsigned int cpu);

#endif
