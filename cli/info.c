// SPDX-License-Identifier: LGPL-2.1-or-later
/* pmcx info: what this machine has. */
#include <fcntl.h>

#include "commands.h"
#include "common/cli.h"
#include "common/json.h"

static const char help[] =
	"Usage: pmcx info [--json]\n"
	"Show the counters and features of this machine, the caller's rights, the pool\n"
	"and who holds registers.\n";

static const char *const vendors[] = {
	[PMCX_VENDOR_OTHER] = "other",
	[PMCX_VENDOR_AMD] = "AMD",
	[PMCX_VENDOR_INTEL] = "Intel",
};

static json_t *features(const struct pmcx_info *info)
{
	const bool amd = info->vendor == PMCX_VENDOR_AMD;
	const uint32_t has = info->features;

	return json_pack("[s*s*s*s*s*]",
			 has & PMCX_FEATURE_PMU ? "pmu" : NULL,
			 has & PMCX_FEATURE_GLOBAL_CTL ? amd ? "perfmonv2" : "global-ctrl" : NULL,
			 has & PMCX_FEATURE_HYBRID ? "hybrid" : NULL,
			 has & PMCX_FEATURE_HYPERVISOR ? "hypervisor" : NULL,
			 has & PMCX_FEATURE_USER_READ ? "user-read" : NULL);
}

static json_t *rights(const struct pmcx_info *info)
{
	return json_pack("[s*s*s*]",
			 info->rights & PMCX_RIGHT_KERNEL ? "kernel" : NULL,
			 info->rights & PMCX_RIGHT_SYSTEM ? "system" : NULL,
			 info->rights & PMCX_RIGHT_RAWIO ? "rawio" : NULL);
}

static void print_words(const char *title, json_t *words)
{
	json_t *word;
	size_t i;

	printf("%-14s", title);
	json_array_foreach(words, i, word)
		printf(" %s", json_string_value(word));
	puts(json_array_size(words) ? "" : " none");
	json_decref(words);
}

static void print_text(const struct pmcx_info *info)
{
	printf("CPU            %s family %#x model %#x\n", vendors[info->vendor], info->family,
	       info->model);
	if (info->features & PMCX_FEATURE_PMU)
		printf("Core counters  %u general, %u fixed, %u bits wide\n", info->counters,
		       info->fixed_counters, info->counter_bits);
	else
		puts("Core counters  none: this machine has no PMU");
	printf("LBR depth      %u\n", info->lbr_depth);
	printf("Uncore         %u L3, %u DF and %u UMC counters\n", info->l3_counters,
	       info->df_counters, info->umc_counters);
	print_words("Features", features(info));
	print_words("Rights", rights(info));
	printf("Pool           %u of %u counters in use; %u sets open\n", info->pool_used,
	       info->pool_budget, info->sets);
}

static json_t *to_json(const struct pmcx_info *info)
{
	return json_pack("{ss si si si si si si si si si so so si si si}",
			 "vendor", vendors[info->vendor],
			 "family", info->family,
			 "model", info->model,
			 "counters", info->counters,
			 "fixed_counters", info->fixed_counters,
			 "counter_bits", info->counter_bits,
			 "lbr_depth", info->lbr_depth,
			 "l3_counters", info->l3_counters,
			 "df_counters", info->df_counters,
			 "umc_counters", info->umc_counters,
			 "features", features(info),
			 "rights", rights(info),
			 "pool_budget", info->pool_budget,
			 "pool_used", info->pool_used,
			 "sets", info->sets);
}

int cmd_info(int argc, char **argv)
{
	static const struct option options[] = { { "json", no_argument, NULL, 'j' }, {} };
	struct pmcx_info info;
	bool json = false;

	while (cli_option(argc, argv, "", options, help) != -1)
		json = true;
	if (optind < argc)
		cli_misuse("unexpected argument '%s'", argv[optind]);

	cli_check(pmcx_info(cli_check(pmcx_open(O_RDONLY)), &info));
	if (json)
		cli_json_print(stdout, to_json(&info));
	else
		print_text(&info);
	return EXIT_SUCCESS;
}
