/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the rest of the module uses of the registers.
 *
 * Reads take no lock. They are checked and done with preemption off, so an RCU
 * grace period ends all that an old policy allowed.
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

/* Who has the core PMU lease, in the caller's namespace; else 0. Sleeps. */
pid_t pmcx_pmu_holder(void);

/* From a hotplug callback. */
void pmcx_msr_cpu_changed(unsigned int cpu, bool online);

int pmcx_msr_init(void);
void pmcx_msr_exit(void);

#endif
