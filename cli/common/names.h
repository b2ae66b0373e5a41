/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the subcommands that only show event names share. */
#ifndef CLI_NAMES_H
#define CLI_NAMES_H

#include <pmcx/events.h>

/* An empty list that is only to be shown, for --cpuid's value or NULL. */
struct pmcx_events *cli_events_to_show(const char *cpuid);

/* Parses --json and --cpuid, and returns the latter's value or NULL. */
const char *cli_names_options(int argc, char **argv, const char *help, bool *json);

#endif
