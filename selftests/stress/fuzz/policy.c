// SPDX-License-Identifier: GPL-2.0
#include "fuzz.h"
#include "policy/file.h"

static void check_rule(const struct pmcx_rule *rule)
{
	const struct pmcx_register *reg = pmcx_register_find(rule->msr);

	assert(!reg || reg->access != PMCX_ACCESS_FORBIDDEN);
	assert(!reg || !(rule->write_mask & ~pmcx_register_ceiling(reg)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cli_policy_file file = { .name = "input", .gid = PMCX_EVERYONE, .notes = stderr };

	if (!accepted(cli_policy_parse(&file, (const char *)data, size)))
		return 0;
	for (unsigned int i = 0; i < file.policy.nr_rules; i++)
		check_rule(&file.policy.rules[i]);
	pmcx_policy_free(&file.policy);
	return 0;
}
