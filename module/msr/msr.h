/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the rest of the module uses of the registers.
 *
 * Reads take no lock. They are checked and done with preemption off, so an RCU
 * grace period ends all that an old policy allowed. The locks nest like this:
 *
 *   pmcx_policy_lock		one load or narrowing at a time
 *     pmcx_objects_lock, or
 *     pmcx_write_lock()	writes, holds, leases and undo; keeps CPUs online
 *       pmcx_clients_lock
 */
#ifndef PMCX_MSR_H
#define PMCX_MSR_H

#include <linux/fs.h>

extern const struct file_operations pmcx_batch_fops;

long pmcx_msr_read_ioctl(void *object, void *request);
long pmcx_msr_write_ioctl(void *object, void *request);
long pmcx_msr_query_ioctl(void *object, void *request);
long pmcx_msr_release_ioctl(void *object, void *request);
long pmcx_batch_open_ioctl(void *object, void *request);
long pmcx_batch_run_ioctl(void *object, void *request);
long pmcx_hold_list_ioctl(void *object, void *request);
long pmcx_hold_revoke_ioctl(void *object, void *request);
long pmcx_policy_load_ioctl(void *object, void *request);
long pmcx_policy_get_ioctl(void *object, void *request);
long pmcx_narrow_ioctl(void *object, void *request);

#define PMCX_MSR_IOCTLS \
	PMCX_OP_INOUT(PMCX_MSR_READ, pmcx_device_fops, pmcx_msr_read_ioctl, struct pmcx_msr, 0), \
	PMCX_OP_IN(PMCX_MSR_WRITE, pmcx_device_fops, pmcx_msr_write_ioctl, \
		   struct pmcx_msr, PMCX_MSR_KEEP), \
	PMCX_OP_INOUT(PMCX_MSR_QUERY, pmcx_device_fops, pmcx_msr_query_ioctl, \
		      struct pmcx_msr, PMCX_MSR_KEEP), \
	PMCX_OP_IN(PMCX_MSR_RELEASE, pmcx_device_fops, pmcx_msr_release_ioctl, \
		   struct pmcx_header, PMCX_RELEASE_ALL), \
	PMCX_OP_IN(PMCX_BATCH_OPEN, pmcx_device_fops, pmcx_batch_open_ioctl, \
		   struct pmcx_batch_open, PMCX_MSR_KEEP), \
	PMCX_OP_IN(PMCX_BATCH_RUN, pmcx_batch_fops, pmcx_batch_run_ioctl, struct pmcx_header, 0), \
	PMCX_OP_INOUT(PMCX_HOLD_LIST, pmcx_device_fops, pmcx_hold_list_ioctl, \
		      struct pmcx_hold_list, 0), \
	PMCX_OP_IN(PMCX_HOLD_REVOKE, pmcx_device_fops, pmcx_hold_revoke_ioctl, \
		   struct pmcx_hold_revoke, PMCX_REVOKE_ALL), \
	PMCX_OP_IN(PMCX_POLICY_LOAD, pmcx_device_fops, pmcx_policy_load_ioctl, \
		   struct pmcx_policy_request, 0), \
	PMCX_OP_INOUT(PMCX_POLICY_GET, pmcx_device_fops, pmcx_policy_get_ioctl, \
		      struct pmcx_policy_request, 0), \
	PMCX_OP_IN(PMCX_NARROW, pmcx_device_fops, pmcx_narrow_ioctl, \
		   struct pmcx_narrow, PMCX_NARROW_REGISTERS),

/* Who has the core PMU lease, in the caller's namespace; else 0. Sleeps. */
pid_t pmcx_pmu_holder(void);

int pmcx_msr_init(void);
void pmcx_msr_exit(void);

#endif
