// SPDX-License-Identifier: LGPL-2.1-or-later
/* The site policy, and narrowing a descriptor. */
#include <stdlib.h>

#include "msr.h"

static struct pmcx_policy_request request_for(const struct pmcx_policy *policy)
{
	return (struct pmcx_policy_request){
		LIB_HEADER(struct pmcx_policy_request, 0),
		.rules = (uintptr_t)policy->rules,
		.grants = (uintptr_t)policy->grants,
		.nr_rules = policy->nr_rules,
		.nr_grants = policy->nr_grants,
		.budget = policy->budget,
	};
}

int pmcx_policy_load(int dev, const struct pmcx_policy *policy)
{
	struct pmcx_policy_request load = request_for(policy);
	const int err = lib_ioctl(dev, PMCX_POLICY_LOAD, &load.header);
	char name[PMCX_REGISTER_NAME_MAX];
	uint32_t index;

	if (!err)
		return 0;
	index = pmcx_last_refusal()->index;
	if (index < policy->nr_rules)
		lib_context(err, "%s", pmcx_register_name(policy->rules[index].msr, name));
	return lib_context(err, "cannot load the policy");
}

int pmcx_policy_get(int dev, struct pmcx_policy *policy)
{
	struct pmcx_policy_request get;
	int err;

	*policy = (struct pmcx_policy){
		.rules = calloc(PMCX_MAX_RULES, sizeof(*policy->rules)),
		.grants = calloc(PMCX_MAX_GRANTS, sizeof(*policy->grants)),
		.nr_rules = PMCX_MAX_RULES,
		.nr_grants = PMCX_MAX_GRANTS,
	};
	get = request_for(policy);
	err = policy->rules && policy->grants ? lib_ioctl(dev, PMCX_POLICY_GET, &get.header) :
						lib_refused(-ENOMEM, NULL);
	if (err) {
		pmcx_policy_free(policy);
		return err;
	}
	policy->nr_rules = get.nr_rules;
	policy->nr_grants = get.nr_grants;
	policy->budget = get.budget;
	return 0;
}

void pmcx_policy_free(struct pmcx_policy *policy)
{
	free(policy->rules);
	free(policy->grants);
	*policy = (struct pmcx_policy){ .budget = PMCX_DEFAULT_BUDGET };
}

int pmcx_narrow(int dev, const struct pmcx_rule *rules, unsigned int nr_rules,
		const struct pmcx_cpus *cpus, uint32_t rights)
{
	const bool all = !rules && nr_rules == PMCX_ALL_REGISTERS;
	struct pmcx_narrow narrow = {
		LIB_HEADER(narrow, all ? 0 : PMCX_NARROW_REGISTERS),
		.cpus = lib_cpumask(cpus),
		.rules = (uintptr_t)rules,
		.nr_rules = all ? 0 : nr_rules,
		.rights = rights,
	};
	const int err = lib_ioctl(dev, PMCX_NARROW, &narrow.header);

	return err ? lib_context(err, "cannot narrow the descriptor") : 0;
}
