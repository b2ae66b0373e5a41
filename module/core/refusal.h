/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_REFUSAL_H
#define PMCX_REFUSAL_H

#include <linux/errno.h>
#include <linux/pmcx.h>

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

#endif
