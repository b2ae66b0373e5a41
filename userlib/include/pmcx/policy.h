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
};

int pmcx_policy_load(int dev, const struct pmcx_policy *policy);
int pmcx_policy_get(int dev, struct pmcx_policy *policy);
/* Frees both arrays. */
void pmcx_policy_free(struct pmcx_policy *policy);

/* For @nr_rules, with @rules NULL: keep the registers that the remaining rights reach. */
#define PMCX_ALL_REGISTERS	0xffffffffU

/*
 * Narrows @dev, its copies and its children, for good, to @cpus, to the PMCX_RIGHT_*
 * in @rights, and to the registers and bits of @rules. No rules leave no register.
 */
int pmcx_narrow(int dev, const struct pmcx_rule *rules, unsigned int nr_rules,
		const struct pmcx_cpus *cpus, uint32_t rights);

#ifdef __cplusplus
}
#endif

#endif
