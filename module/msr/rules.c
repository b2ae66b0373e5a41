// SPDX-License-Identifier: GPL-2.0
/* Tables of rules, which the site policy and a narrowed descriptor both have. */
#include <linux/bsearch.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/sort.h>
#include <linux/uaccess.h>

#include "ioctl.h"
#include "rules.h"

static int compare_gids(const void *a, const void *b)
{
	const kgid_t *x = a, *y = b;

	return gid_gt(*x, *y) - gid_lt(*x, *y);
}

/* @gid is as the initial user namespace sees it. */
bool pmcx_cred_in_group(const struct cred *cred, u32 gid)
{
	const struct group_info *groups = cred->group_info;
	const kgid_t kgid = KGIDT_INIT(gid);

	return gid == PMCX_EVERYONE || gid_eq(cred->fsgid, kgid) ||
	       __inline_bsearch(&kgid, groups->gid, groups->ngroups, sizeof(kgid), compare_gids);
}

/* The rules come in the caller's order, so that a refusal can give an index. */
struct pmcx_rules *pmcx_rules_from_user(const struct pmcx_rule __user *from, u32 nr,
					struct pmcx_refusal *why)
{
	struct pmcx_rules *rules;

	if (nr > PMCX_MAX_RULES)
		return ERR_PTR(pmcx_refuse(why, PMCX_REASON_LIMIT, PMCX_NO_INDEX, PMCX_MAX_RULES));
	rules = kvmalloc(struct_size(rules, rule, nr), GFP_KERNEL_ACCOUNT);
	if (!rules)
		return ERR_PTR(-ENOMEM);
	rules->nr = nr;
	if (copy_from_user(rules->rule, from, flex_array_size(rules, rule, nr))) {
		kvfree(rules);
		return ERR_PTR(-EFAULT);
	}
	return rules;
}

static u64 key_of(const struct pmcx_rule *rule)
{
	return (u64)rule->msr << 32 | rule->gid;
}

static int compare_rules(const void *a, const void *b)
{
	return (key_of(a) > key_of(b)) - (key_of(a) < key_of(b));
}

void pmcx_rules_sort(struct pmcx_rules *rules)
{
	struct pmcx_rule *rule = rules->rule;
	u32 i, nr = 0;

	sort(rule, rules->nr, sizeof(*rule), compare_rules, NULL);
	for (i = 0; i < rules->nr; i++) {
		if (nr && key_of(&rule[nr - 1]) == key_of(&rule[i]))
			rule[nr - 1].write_mask |= rule[i].write_mask;
		else
			rule[nr++] = rule[i];
	}
	rules->nr = nr;
}

/* Both tables are for everyone. */
void pmcx_rules_intersect(struct pmcx_rules *rules, const struct pmcx_rules *limit)
{
	u32 i, nr = 0;
	u64 mask;

	for (i = 0; i < rules->nr; i++) {
		if (!pmcx_rules_find(limit, rules->rule[i].msr, current_cred(), &mask))
			continue;
		rules->rule[nr] = rules->rule[i];
		rules->rule[nr++].write_mask &= mask;
	}
	rules->nr = nr;
}

/* Whether some rule for @msr applies to @cred, and what those that do let it write. */
bool pmcx_rules_find(const struct pmcx_rules *rules, u32 msr, const struct cred *cred,
		     u64 *write_mask)
{
	const struct pmcx_rule *rule = rules->rule, *end = rule + rules->nr;
	bool found = false;
	u64 mask = 0;
	u32 nr;

	for (nr = rules->nr; nr > 1; nr -= nr / 2)
		if (rule[nr / 2 - 1].msr < msr)
			rule += nr / 2;

	for (; rule < end && rule->msr == msr; rule++) {
		if (pmcx_cred_in_group(cred, rule->gid)) {
			mask |= rule->write_mask;
			found = true;
		}
	}
	*write_mask = mask;
	return found;
}
