/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_RULES_H
#define PMCX_RULES_H

#include <linux/cred.h>
#include <linux/pmcx.h>

/* Sorted by address and group, without repeats. Constant once published; for kvfree(). */
struct pmcx_rules {
	u32 nr;
	struct pmcx_rule rule[];
};

struct pmcx_rules *pmcx_rules_from_user(const struct pmcx_rule __user *from, u32 nr,
					struct pmcx_refusal *why);
void pmcx_rules_sort(struct pmcx_rules *rules);
void pmcx_rules_intersect(struct pmcx_rules *rules, const struct pmcx_rules *limit);
bool pmcx_rules_find(const struct pmcx_rules *rules, u32 msr, const struct cred *cred,
		     u64 *write_mask);

bool pmcx_cred_in_group(const struct cred *cred, u32 gid);

#endif
