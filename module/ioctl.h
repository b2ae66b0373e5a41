/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_IOCTL_H
#define PMCX_IOCTL_H

#include <linux/cpumask.h>
#include <linux/fs.h>
#include <linux/pmcx.h>

/* For .unlocked_ioctl of the device and of every object. */
long pmcx_ioctl(struct file *file, unsigned int cmd, unsigned long arg);

int pmcx_reason_errno(enum pmcx_reason reason);

/* Records why a request fails, and returns the negative errno for that. */
static inline int pmcx_refuse(struct pmcx_refusal *why, enum pmcx_reason reason,
			      u32 index, u64 detail)
{
	why->reason = reason;
	why->index = index;
	why->detail = detail;
	return pmcx_reason_errno(reason);
}

int pmcx_cpumask_from_user(struct cpumask *cpus, const struct pmcx_cpumask *from,
			   const struct cpumask *allowed, struct pmcx_refusal *why);

#endif
