/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the rest of the module uses of the counters.
 *
 * A set (set.c, read.c) belongs to a descriptor (file.c) or to a sampler. It has a
 * scope (tasks.c, cpus.c, cgroups.c), which gets its totals either from the pool
 * or from ordinary perf counters (direct.h). The pool (pool.c) runs counters, each
 * CPU's meter (meter.c) reads them, and the table (table.h) says which tallies
 * (tally.c) to charge for a task or cgroup.
 */
#ifndef PMCX_COUNTER_H
#define PMCX_COUNTER_H

#include "core/client.h"
#include "core/feature.h"

#define PMCX_SET_FLAGS	(PMCX_SET_STOPPED | PMCX_SET_ON_EXEC | PMCX_SET_POOL_ONLY | \
			 PMCX_SET_NO_POOL | PMCX_SET_USER_READ | PMCX_SET_BY_PATH)

struct pmcx_set;

extern struct pmcx_feature pmcx_counter_feature;
extern const struct file_operations pmcx_set_fops;

long pmcx_set_open_ioctl(struct pmcx_client *client, struct pmcx_set_open *request);
long pmcx_set_read_ioctl(struct pmcx_set *set, struct pmcx_set_read *request);
long pmcx_set_rows_ioctl(struct pmcx_set *set, struct pmcx_set_rows *request);
long pmcx_set_start_ioctl(struct pmcx_set *set);
long pmcx_set_stop_ioctl(struct pmcx_set *set);
long pmcx_set_pooled_ioctl(struct pmcx_set *set);

#endif
