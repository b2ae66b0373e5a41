/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the rest of the module uses of the counters.
 *
 * A set (set.c, read.c) has a scope (tasks.c, cpus.c, cgroups.c), which gets its
 * totals either from the pool or from ordinary perf counters (direct.h). The
 * pool (pool.c) runs counters, each CPU's meter (meter.c) reads them, and the
 * table (table.h) says which tallies (tally.c) to charge for a task or cgroup.
 *
 * Locks nest in this order:
 *
 *	pmcx_objects_lock, or a target's exec_update_lock
 *	pmcx_power_lock
 *	pmcx_set.lock
 *	pmcx_pool_lock, or pmcx_probes_lock
 *	the CPU hotplug lock, and perf's
 *	pmcx_table_lock
 *
 * None is held while user memory is touched.
 */
#ifndef PMCX_COUNTER_H
#define PMCX_COUNTER_H

#include <linux/fs.h>
#include <linux/pmcx.h>

#define PMCX_SET_FLAGS	(PMCX_SET_STOPPED | PMCX_SET_ON_EXEC | PMCX_SET_POOL_ONLY | \
			 PMCX_SET_NO_POOL | PMCX_SET_USER_READ)

#define PMCX_COUNTER_IOCTLS \
	PMCX_OP_IN(PMCX_SET_OPEN, pmcx_device_fops, pmcx_set_open, struct pmcx_set_open, \
		   PMCX_SET_FLAGS), \
	PMCX_OP_IN(PMCX_SET_READ, pmcx_set_fops, pmcx_set_read, struct pmcx_set_read, 0), \
	PMCX_OP_INOUT(PMCX_SET_ROWS, pmcx_set_fops, pmcx_set_rows, struct pmcx_set_rows, 0), \
	PMCX_OP_VOID(PMCX_SET_START, pmcx_set_fops, pmcx_set_start), \
	PMCX_OP_VOID(PMCX_SET_STOP, pmcx_set_fops, pmcx_set_stop), \
	PMCX_OP_VOID(PMCX_SET_POOLED, pmcx_set_fops, pmcx_set_pooled),

extern const struct file_operations pmcx_set_fops;

long pmcx_set_open(void *object, void *request);
long pmcx_set_read(void *object, void *request);
long pmcx_set_rows(void *object, void *request);
long pmcx_set_start(void *object, void *request);
long pmcx_set_stop(void *object, void *request);
long pmcx_set_pooled(void *object, void *request);

/* When this returns, the pool has given back what is over the budget. */
void pmcx_pool_set_budget(u32 counters);

void pmcx_counter_info(struct pmcx_info *info);
int pmcx_counter_init(void);
void pmcx_counter_exit(void);

#endif
