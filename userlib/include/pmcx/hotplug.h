/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Noticing hotplug and suspend, which leave no trace in the registers of a lease. */
#ifndef LIBPMCX_HOTPLUG_H
#define LIBPMCX_HOTPLUG_H

#include <pmcx/base.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pmcx_hotplug;

/* @dev must stay open. Opening counts as the first update. */
struct pmcx_hotplug *pmcx_hotplug_open(int dev);
void pmcx_hotplug_close(struct pmcx_hotplug *hotplug);

/* Asks the module again. Returns the marks of all CPUs together. */
int pmcx_hotplug_update(struct pmcx_hotplug *hotplug);

/* PMCX_COUNT_OFFLINE and _SUSPENDED, for the time between the last two updates. */
uint32_t pmcx_hotplug_marks(const struct pmcx_hotplug *hotplug, unsigned int cpu);

/* As of the last update. A CPU that the descriptor may not use is never online. */
bool pmcx_hotplug_online(const struct pmcx_hotplug *hotplug, unsigned int cpu);

/* One more than the highest number that a CPU can have. */
unsigned int pmcx_hotplug_nr_cpus(const struct pmcx_hotplug *hotplug);

#ifdef __cplusplus
}
#endif

#endif
