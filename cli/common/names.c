// SPDX-License-Identifier: LGPL-2.1-or-later
#include "common/cli.h"
#include "common/names.h"

struct pmcx_events *cli_events_to_show(const char *cpuid)
{
	struct pmcx_events *events;

	if (cpuid)
		setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);
	events = pmcx_events_new_large(cpuid, PMCX_RIGHT_KERNEL);
	if (!events)
		cli_misuse("%s", pmcx_error());
	return events;
}

const char *cli_names_options(int argc, char **argv, const char *help, bool *json)
{
	static const struct option options[] = {
		{ "cpuid", required_argument, NULL, 'c' },
		{ "json", no_argument, NULL, 'j' },
		{}
	};
	const char *cpuid = NULL;
	int option;

	while ((option = cli_option(argc, argv, "", options, help)) != -1) {
		if (option == 'c')
			cpuid = optarg;
		else
			*json = true;
	}
	return cpuid;
}
