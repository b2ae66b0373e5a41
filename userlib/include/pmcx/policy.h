/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The site policy, and narrowing a descriptor. linux/pmcx/policy.h has the rules. */
#ifndef LIBPMCX_POLICY_H
#define LIBPMCX_POLICY_H

#include <pmcx/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The default policy is { .budget = PMCX_DEFAULT_BUDGET }. */
struct pmcx_policy {
	struct pmcx_rule *rules;
	struct pmcx_grant *grants;
	unsigned int nr_rules;
	unsigned int nr_grants;
	uint32_t budget;
	uint32_t:32;	/* so that a new field changes the size */
};

int pmcx_policy_load_sized(int dev, const struct pmcx_policy *policy, size_t size, size_t rule_size,
			   size_t grant_size);

static inline int pmcx_policy_load(int dev, const struct pmcx_policy *policy)
{
	return pmcx_policy_load_sized(dev, policy, sizeof(*policy), sizeof(*policy->rules),
				      sizeof(*policy->grants));
}

int pmcx_policy_get_sized(int dev, struct pmcx_policy *policy, size_t size, size_t rule_size,
			  size_t grant_size);

static inline int pmcx_policy_get(int dev, struct pmcx_policy *policy)
{
	return pmcx_policy_get_sized(dev, policy, sizeof(*policy), sizeof(*policy->rules),
				     sizeof(*policy->grants));
}

/* Frees both arrays. */
void pmcx_policy_free(struct pmcx_policy *policy);

/* For @nr_rules, with @rules NULL: keep the registers that the remaining rights reach. */
#define PMCX_ALL_REGISTERS	0xffffffffU

int pmcx_narrow_sized(int dev, const struct pmcx_rule *rules, unsigned int nr_rules,
		      const struct pmcx_cpus *cpus, uint32_t rights, size_t rule_size);

/*
 * Narrows @dev, its copies and its children, for good, to @cpus, to the PMCX_RIGHT_*
 * in @rights, and to the registers and bits of @rules. No rules leave no register.
 */
static inline int pmcx_narrow(int dev, const struct pmcx_rule *rules, unsigned int nr_rules,
			      const struct pmcx_cpus *cpus, uint32_t rights)
{
	return pmcx_narrow_sized(dev, rules, nr_rules, cpus, rights, sizeof(*rules));
}

#ifdef __cplusplus
}
#endif

#endif
