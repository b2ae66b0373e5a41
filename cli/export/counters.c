// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * From the events that were asked for to counters. A fleet has one configuration
 * and many CPUs, so an event that this one lacks is an error of that event alone.
 */
#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <libgen.h>
#include <linux/perf_event.h>
#include <pmcx/events.h>
#include <search.h>
#include <string.h>

#include "cadvisor.h"
#include "common/cli.h"
#include "export.h"

#define PMU_NAME_MAX	64

static const struct {
	const char *label;
	const char *words;
} scopes[] = {
	[SCOPE_CGROUP]	= { "cgroup", " by cgroup" },
	[SCOPE_CPU]	= { "cpu", " by CPU" },
	[SCOPE_UNCORE]	= { "uncore", " on " },
	[SCOPE_NONE]	= { "none", "" },
};

struct counter *counters;

/* Holds only the event at hand. */
static struct pmcx_events *parsed;
static uint32_t own_rights;

void counters_init(uint32_t rights)
{
	own_rights = rights;
	parsed = cli_check_ptr(pmcx_events_new_large(NULL, rights));
}

static void add_labels(char **labels, enum scope scope, const struct pmcx_event_info *info)
{
	label_add(labels, "event", info->name);
	if (scope == SCOPE_UNCORE)
		label_add(labels, "pmu", info->pmu);
}

static int compare_tasks(const void *left, const void *right)
{
	const struct counter *a = left, *b = right;

	return strcmp(a->status.task, b->status.task);
}

/* Returns NULL if it is there already, as when several groups have an event. */
static struct counter *add_counter(enum scope scope, const struct pmcx_event_info *info,
				   const struct pmcx_event *encodings, unsigned int count)
{
	struct counter wanted = { .scope = scope, .nr_encodings = count, .waiting = count };
	static struct counter **last_link = &counters;
	static unsigned int nr_counters;
	struct counter *counter, **found;
	static void *by_task;

	if (count)
		memcpy(wanted.encodings, encodings, count * sizeof(*encodings));
	wanted.status.task = cli_format("count %s%s%s", info->name, scopes[scope].words,
					scope == SCOPE_UNCORE ? info->pmu : "");
	found = tfind(&wanted, &by_task, compare_tasks);
	if (found) {
		if (memcmp((*found)->encodings, wanted.encodings, sizeof(wanted.encodings)) != 0)
			cli_die("two different events are called %s; rename one", info->name);
		free(wanted.status.task);
		return NULL;
	}
	if (nr_counters++ == PMCX_MAX_LIST_EVENTS)
		cli_die("past the limit of %d events, over all scopes and PMUs",
			PMCX_MAX_LIST_EVENTS);

	add_labels(&wanted.labels, scope, info);
	if (info->unit && *info->unit)
		label_add(&wanted.labels, "unit", info->unit);
	wanted.scale = info->scale;
	add_labels(&wanted.status.labels, scope, info);
	label_add(&wanted.status.labels, "scope", scopes[scope].label);
	counter = cli_allocated(malloc(sizeof(*counter)));
	*counter = wanted;
	cli_allocated(tsearch(counter, &by_task, compare_tasks));
	*last_link = counter;
	last_link = &counter->next;
	return counter;
}

/* With pmcx_error() as the reason. */
static void add_failure(const char *name)
{
	const struct pmcx_event_info info = { .name = name };
	struct counter *counter = add_counter(SCOPE_NONE, &info, NULL, 0);

	if (counter)
		status_set(&counter->status, pmcx_error());
}

static void add_event(const struct pmcx_event_info *info, const struct pmcx_event *encodings,
		      unsigned int count)
{
	if (info->flags & PMCX_EVENT_LEVEL) {
		pmcx_fail(-EOPNOTSUPP, "it is a level, and has no total; use pmcx stat");
		add_failure(info->name);
	} else if (info->flags & PMCX_EVENT_UNCORE) {
		add_counter(SCOPE_UNCORE, info, encodings, count);
	} else {
		add_counter(SCOPE_CGROUP, info, encodings, count);
		add_counter(SCOPE_CPU, info, encodings, count);
	}
}

static int parse(const char *text)
{
	pmcx_events_truncate(parsed, 0);
	return pmcx_events_add(parsed, text);
}

/* Adds what parse() found, under @name unless that is NULL. */
static void add_parsed(const char *name)
{
	for (unsigned int i = 0, count; i < pmcx_events_count(parsed); i += count) {
		struct pmcx_event_info info = *pmcx_events_info(parsed, i);
		/* Types of core add up. Each uncore PMU has its own series. */
		const unsigned int most = info.flags & PMCX_EVENT_UNCORE ? 1 : MAX_ENCODINGS;

		for (count = 1; count < most; count++) {
			const struct pmcx_event_info *next = pmcx_events_info(parsed, i + count);

			if (!next || !(next->flags & PMCX_EVENT_SAME_NAME))
				break;
		}
		info.name = name ?: info.name;
		add_event(&info, pmcx_events_array(parsed) + i, count);
	}
}

static void add_named(const char *text)
{
	if (parse(text) < 0)
		add_failure(text);
	else
		add_parsed(NULL);
}

void counters_add_list(const char *list)
{
	if (parse(list) >= 0) {
		add_parsed(NULL);
		return;
	}
	do {
		char *item;

		list += strspn(list, " \t");
		item = cli_allocated(strndup(list, pmcx_event_split(list)));
		if (!*item)
			cli_misuse("an event's name is missing");
		add_named(item);
		list += strlen(item);
		free(item);
	} while (*list++);
}

static bool find_pmu(uint32_t type, char pmu[PMU_NAME_MAX])
{
	glob_t found = {};

	*pmu = '\0';
	glob(CLI_PMUS "/*/type", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc && !*pmu; i++) {
		char line[CLI_LINE_MAX];

		if (*cli_first_line(found.gl_pathv[i], line) &&
		    strtoul(line, NULL, 10) == type)
			snprintf(pmu, PMU_NAME_MAX, "%s",
				 strrchr(dirname(found.gl_pathv[i]), '/') + 1);
	}
	globfree(&found);
	return *pmu;
}

/* The kernel numbers uncore PMUs as they appear, so a file's number may be another boot's. */
static int check_type(const struct cadvisor_event *event, const char *pmu)
{
	const struct pmcx_event_info *known = parse(event->name) > 0 ?
					      pmcx_events_info(parsed, 0) : NULL;

	if (known && known->flags & PMCX_EVENT_UNCORE) {
		for (unsigned int i = 0; i < pmcx_events_count(parsed); i++)
			if (pmcx_events_array(parsed)[i].type == event->type)
				return 0;
		return pmcx_fail(-EINVAL,
				 "it is an event of %s, whose type is now %u and not %u; change \"type\", or list it by name alone",
				 known->pmu, pmcx_events_array(parsed)->type, event->type);
	}
	if (*pmu || event->type < PERF_TYPE_MAX)
		return 0;
	return pmcx_fail(-ENOENT,
			 "no PMU has type %u now; take \"type\" from %s/PMU/type, or list PMU/config=%#llx/ instead",
			 event->type, CLI_PMUS, (unsigned long long)event->config[0]);
}

/* Without a type, cAdvisor takes an uncore event's PMUs from a name like PMU/NAME. */
static int custom_pmu(const struct cadvisor_event *event, char pmu[PMU_NAME_MAX])
{
	const int prefix = strcspn(event->name, "/");

	if (!event->type && event->name[prefix]) {
		snprintf(pmu, PMU_NAME_MAX, "%.*s", prefix, event->name);
		return 0;
	}
	if (!event->type && event->uncore)
		return pmcx_fail(-EINVAL, "an uncore event needs a \"type\", or a name like PMU/%s",
				 event->name);
	if (!find_pmu(event->type, pmu) && event->type == PERF_TYPE_RAW)
		memcpy(pmu, "cpu", sizeof("cpu"));
	if (event->type < PERF_TYPE_RAW)
		*pmu = '\0';
	return check_type(event, pmu);
}

/* The kernel's generic types have no PMU to check the bits against. */
static void add_generic(const struct cadvisor_event *event, const char *name)
{
	const struct pmcx_event_info info = { .name = name, .scale = 1 };
	const struct pmcx_event encoding = {
		event->type, pmcx_event_exclude(0, own_rights),
		event->config[0], event->config[1], event->config[2]
	};

	add_event(&info, &encoding, 1);
}

static void add_custom(const struct cadvisor_event *event)
{
	char pmu[PMU_NAME_MAX], text[PMCX_EVENT_NAME_MAX + sizeof(":u")];
	int err = custom_pmu(event, pmu);
	bool user_only;

	snprintf(text, sizeof(text),
		 "%s/config=%#" PRIx64 ",config1=%#" PRIx64 ",config2=%#" PRIx64 "/", pmu,
		 event->config[0], event->config[1], event->config[2]);
	if (err || (*pmu && parse(text) < 0)) {
		add_failure(event->name);
		return;
	}

	user_only = *pmu ? pmcx_events_info(parsed, 0)->flags & PMCX_EVENT_USER_ONLY :
			   !(own_rights & PMCX_RIGHT_KERNEL);
	snprintf(text, sizeof(text), "%s%s", event->name, user_only ? ":u" : "");
	if (*pmu)
		add_parsed(text);
	else
		add_generic(event, text);
}

/* An event's PMU decides its scope, in whichever section it stands. */
static void add_from_file(const struct cadvisor_event *event)
{
	if (event->custom)
		add_custom(event);
	else
		add_named(event->name);
}

void counters_add_file(const char *path)
{
	size_t size;
	char *text = cli_text_read(path, &size);

	if (cadvisor_parse(text, size, add_from_file))
		cli_die("%s: %s", path, pmcx_error());
	free(text);
}
