// SPDX-License-Identifier: LGPL-2.1-or-later
/* pmcx encode: the unit and raw encoding of events. */
#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>

#include "commands.h"
#include "common/cli.h"

static const char help[] =
	"Usage: pmcx encode [--cpuid CPU] [--json] EVENT...\n"
	"Show the unit, the raw config and the fields of events.\n"
	"\n"
	"  --cpuid CPU  for another CPU, like AuthenticAMD-23-31: the vendor, the\n"
	"               family in decimal, and the model and any stepping in hex\n"
	"  --json       an object for each event, as perf_event_open() would take it\n";

/* In the order of PMCX_EXCLUDE_*. */
static const char *const filters[] = { "user", "kernel", "hv", "host", "guest" };

static bool json;

/* Where the kernel lacks a PMU, as in a VM, the CPU's model still tells the encoding. */
static struct pmcx_events *parse(const char *cpuid, const char *list)
{
	struct pmcx_events *events = cli_events_to_show(cpuid);
	const int err = pmcx_events_add(events, list);
	struct pmcx_events *by_model = NULL;

	if (err >= 0)
		return events;
	if (err == -ENODEV && !cpuid)
		by_model = parse(pmcx_events_cpuid(events), list);
	pmcx_events_free(events);
	return by_model;
}

/* What the kernel makes of a generic event, or NULL. */
static struct pmcx_events *parse_as_raw(const char *cpuid, const struct pmcx_event *event)
{
	char text[PMCX_EVENT_NAME_MAX];
	struct pmcx_event named;
	const char *name;

	if (event->type != PERF_TYPE_HARDWARE)
		return NULL;
	for (unsigned int i = 0; (name = pmcx_event_name(i)); i++) {
		if (pmcx_event_lookup(name, &named) && event->type == named.type &&
		    event->config == named.config) {
			snprintf(text, sizeof(text), "cpu/%s/", name);
			return parse(cpuid, text);
		}
	}
	return NULL;
}

static void print_text(const char *name, struct pmcx_events *events, unsigned int index)
{
	const struct pmcx_event *event = &pmcx_events_array(events)[index];
	const struct pmcx_event_info *info = pmcx_events_info(events, index);
	const int length = cli_print_text(stdout, name);
	char fields[PMCX_EVENT_NAME_MAX];

	/* Such a config is the kernel's number for the event, and no encoding. */
	printf("%*s %-9s 0x%llx", length < 32 ? 32 - length : 0, "",
	       event->type == PERF_TYPE_HARDWARE ? "generic" :
	       event->type == PERF_TYPE_HW_CACHE ? "cache" : info->pmu, event->config);
	if (event->config1)
		printf(" config1=%#llx", event->config1);
	if (event->config2)
		printf(" config2=%#llx", event->config2);
	if (*pmcx_events_fields(events, index, fields, sizeof(fields)))
		printf("  %s", fields);
	if (*info->unit || info->scale != 1)
		printf("  x %g %s", info->scale, info->unit);
	putchar('\n');
}

static void print_for_people(const char *cpuid, struct pmcx_events *events, unsigned int index)
{
	struct pmcx_events *raw = parse_as_raw(cpuid, &pmcx_events_array(events)[index]);
	const char *name = pmcx_events_info(events, index)->name;

	if (!raw)
		print_text(name, events, index);
	for (unsigned int i = 0; raw && i < pmcx_events_count(raw); i++)
		print_text(name, raw, i);
	pmcx_events_free(raw);
}

static json_t *to_json(struct pmcx_events *events, unsigned int index)
{
	const struct pmcx_event *event = &pmcx_events_array(events)[index];
	const struct pmcx_event_info *info = pmcx_events_info(events, index);
	char fields[PMCX_EVENT_NAME_MAX];
	json_t *exclude = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(filters); i++)
		if (event->exclude >> i & 1)
			json_array_append_new(exclude, json_string(filters[i]));
	return json_pack("{so ss so so so so ss so sf ss sb}",
			 "event", cli_json_text(info->name),
			 "pmu", info->pmu,
			 "type", event->type == PMCX_TYPE_UNKNOWN ? json_null() :
								    json_integer(event->type),
			 "config", cli_json_hex(event->config),
			 "config1", cli_json_hex(event->config1),
			 "config2", cli_json_hex(event->config2),
			 "fields", pmcx_events_fields(events, index, fields, sizeof(fields)),
			 "exclude", exclude,
			 "scale", info->scale,
			 "unit", info->unit,
			 "uncore", info->flags & PMCX_EVENT_UNCORE);
}

static bool encode(const char *cpuid, const char *list)
{
	struct pmcx_events *events = parse(cpuid, list);

	if (!events) {
		cli_warn("%s", pmcx_error());
		return false;
	}
	for (unsigned int i = 0; i < pmcx_events_count(events); i++) {
		if (json)
			cli_json_print(stdout, to_json(events, i));
		else
			print_for_people(cpuid, events, i);
	}
	pmcx_events_free(events);
	return true;
}

int cmd_encode(int argc, char **argv)
{
	int status = EXIT_SUCCESS;
	const char *cpuid = cli_names_options(argc, argv, help, &json);

	if (optind == argc)
		cli_misuse("name an event");
	while (optind < argc)
		if (!encode(cpuid, argv[optind++]))
			status = EXIT_FAILURE;
	return status;
}
