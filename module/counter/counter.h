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

#include <linux/fs.h>
#include <linux/pmcx.h>

extern const struct file_operations pmcx_set_fops;

long pmcx_set_open_ioctl(void *object, void *request);
long pmcx_set_read_ioctl(void *object, void *request);
long pmcx_set_rows_ioctl(void *object, void *request);
long pmcx_set_start_ioctl(void *object, void *request);
long pmcx_set_stop_ioctl(void *object, void *request);
long pmcx_set_pooled_ioctl(void *object, void *request);

/* When this returns, the pool has given back what is over the budget. */
void pmcx_pool_set_budget(u32 counters);

/* On that CPU, with interrupts off. */
void pmcx_counter_cpu_changed(bool online);

void pmcx_counter_info(struct pmcx_info *info);
int pmcx_counter_init(void);
void pmcx_counter_exit(void);

#endif
