// SPDX-License-Identifier: GPL-2.0
/* Replacing the site policy, and narrowing a descriptor. */
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "catalogue.h"
#include "client.h"
#include "counter/counter.h"
#include "ioctl.h"
#include "msr.h"
#include "object.h"
#include "policy.h"
#include "undo.h"

#define GRANTABLE	(PMCX_RIGHT_KERNEL | PMCX_RIGHT_SYSTEM)

static DEFINE_MUTEX(pmcx_policy_lock);
struct pmcx_policy __rcu *pmcx_site;

u32 pmcx_policy_grants(const struct cred *cred)
{
	const struct pmcx_policy *policy;
	u32 i, rights = 0;

	rcu_read_lock();
	policy = rcu_dereference(pmcx_site);
	for (i = 0; policy && i < policy->nr_grants; i++)
		if (pmcx_cred_in_group(cred, policy->grants[i].gid))
			rights |= policy->grants[i].rights;
	rcu_read_unlock();
	return rights;
}

static void policy_free(struct pmcx_policy *policy)
{
	if (policy)
		kvfree(policy->rules);
	kvfree(policy);
}

static int take_grants(struct pmcx_policy *policy, const struct pmcx_grant __user *from)
{
	u32 i;

	if (copy_from_user(policy->grants, from,
			   flex_array_size(policy, grants, policy->nr_grants)))
		return -EFAULT;
	for (i = 0; i < policy->nr_grants; i++)
		if (policy->grants[i].rights & ~GRANTABLE)
			return -EINVAL;
	return 0;
}

static int take_rules(struct pmcx_policy *policy, struct pmcx_policy_request *load)
{
	struct pmcx_refusal *why = &load->header.refusal;
	struct pmcx_rules *rules;
	u32 i;

	rules = pmcx_rules_from_user(u64_to_user_ptr(load->rules), load->nr_rules, why);
	if (IS_ERR(rules))
		return PTR_ERR(rules);
	policy->rules = rules;

	for (i = 0; i < rules->nr; i++) {
		if (pmcx_reg_forbidden(rules->rule[i].msr))
			return pmcx_refuse(why, PMCX_REASON_FORBIDDEN, i, 0);
		cond_resched();
	}
	pmcx_rules_sort(rules);
	return 0;
}

/*
 * Stops what the clients within @top may no longer do. Batches are stopped first,
 * so that none writes again behind the undo. Reads in flight end with the next
 * grace period.
 */
static void withdraw(const struct pmcx_client *top)
{
	pmcx_objects_recheck(top);
	pmcx_undo_withdrawn(top);
}

long pmcx_policy_load_ioctl(void *object, void *request)
{
	struct pmcx_policy_request *load = request;
	struct pmcx_refusal *why = &load->header.refusal;
	struct pmcx_policy *policy;
	int err;

	if (load->reserved)
		return -EINVAL;
	err = pmcx_client_require_admin(object, why);
	if (err)
		return err;
	if (load->nr_grants > PMCX_MAX_GRANTS)
		return pmcx_refuse(why, PMCX_REASON_LIMIT, PMCX_NO_INDEX, PMCX_MAX_GRANTS);

	policy = kvzalloc(struct_size(policy, grants, load->nr_grants), GFP_KERNEL_ACCOUNT);
	if (!policy)
		return -ENOMEM;
	policy->budget = load->budget;
	policy->nr_grants = load->nr_grants;
	err = take_grants(policy, u64_to_user_ptr(load->grants)) ?: take_rules(policy, load);
	if (!err) {
		mutex_lock(&pmcx_policy_lock);
		policy = rcu_replace_pointer(pmcx_site, policy, lockdep_is_held(&pmcx_policy_lock));
		pmcx_clients_update();
		withdraw(NULL);
		pmcx_pool_set_budget(load->budget);
		mutex_unlock(&pmcx_policy_lock);
		synchronize_rcu();
	}
	policy_free(policy);
	return err;
}

/* Copies under no lock: a page fault of the caller's must not hold up a load. */
long pmcx_policy_get_ioctl(void *object, void *request)
{
	struct pmcx_policy_request *get = request;
	const u32 rule_room = min_t(u32, get->nr_rules, PMCX_MAX_RULES);
	const u32 grant_room = min_t(u32, get->nr_grants, PMCX_MAX_GRANTS);
	size_t rules_size = 0, grants_size = 0;
	const struct pmcx_policy *policy;
	void *copy;
	int err = 0;

	if (get->reserved)
		return -EINVAL;
	copy = kvmalloc(rule_room * sizeof(struct pmcx_rule) +
			grant_room * sizeof(struct pmcx_grant), GFP_KERNEL_ACCOUNT);
	if (!copy)
		return -ENOMEM;

	rcu_read_lock();
	policy = rcu_dereference(pmcx_site);
	get->nr_rules = policy ? policy->rules->nr : 0;
	get->nr_grants = policy ? policy->nr_grants : 0;
	get->budget = policy ? policy->budget : PMCX_DEFAULT_BUDGET;
	if (policy) {
		rules_size = min(rule_room, get->nr_rules) * sizeof(struct pmcx_rule);
		grants_size = min(grant_room, get->nr_grants) * sizeof(struct pmcx_grant);
		memcpy(copy, policy->rules->rule, rules_size);
		memcpy(copy + rules_size, policy->grants, grants_size);
	}
	rcu_read_unlock();

	if (copy_to_user(u64_to_user_ptr(get->rules), copy, rules_size) ||
	    copy_to_user(u64_to_user_ptr(get->grants), copy + rules_size, grants_size))
		err = -EFAULT;
	kvfree(copy);
	return err;
}

static struct pmcx_rules *narrowing_rules(struct pmcx_narrow *narrow)
{
	struct pmcx_rules *rules;
	u32 i;

	if (!(narrow->header.flags & PMCX_NARROW_REGISTERS))
		return narrow->rules || narrow->nr_rules ? ERR_PTR(-EINVAL) : NULL;

	rules = pmcx_rules_from_user(u64_to_user_ptr(narrow->rules), narrow->nr_rules,
				     &narrow->header.refusal);
	if (IS_ERR(rules))
		return rules;
	for (i = 0; i < rules->nr; i++) {
		if (rules->rule[i].gid != PMCX_EVERYONE) {
			kvfree(rules);
			return ERR_PTR(-EINVAL);
		}
	}
	pmcx_rules_sort(rules);
	return rules;
}

/* Takes over @rules, which may be NULL. */
static void narrow_client(struct pmcx_client *client, struct pmcx_rules *rules,
			  const struct cpumask *cpus, u32 rights)
{
	struct pmcx_rules *old = NULL;

	mutex_lock(&pmcx_policy_lock);
	if (rules) {
		old = rcu_dereference_protected(client->rules, lockdep_is_held(&pmcx_policy_lock));
		if (old)
			pmcx_rules_intersect(rules, old);
		rcu_assign_pointer(client->rules, rules);
	}
	pmcx_client_limit(client, cpus, rights & ~PMCX_RIGHT_RAWIO, rules ? U32_MAX : rights);
	withdraw(client);
	mutex_unlock(&pmcx_policy_lock);

	synchronize_rcu();
	kvfree(old);
}

long pmcx_narrow_ioctl(void *object, void *request)
{
	struct pmcx_client *client = object;
	struct pmcx_narrow *narrow = request;
	struct pmcx_rules *rules;
	cpumask_var_t cpus;
	int err;

	if (narrow->rights & ~(GRANTABLE | PMCX_RIGHT_RAWIO))
		return -EINVAL;
	if (!alloc_cpumask_var(&cpus, GFP_KERNEL_ACCOUNT))
		return -ENOMEM;

	err = pmcx_cpumask_from_user(cpus, &narrow->cpus, client->cpus, &narrow->header.refusal);
	if (!err) {
		rules = narrowing_rules(narrow);
		err = PTR_ERR_OR_ZERO(rules);
		if (!err)
			narrow_client(client, rules, cpus, narrow->rights);
	}
	free_cpumask_var(cpus);
	return err;
}

void pmcx_policy_exit(void)
{
	policy_free(rcu_dereference_protected(pmcx_site, true));
}
