// SPDX-License-Identifier: LGPL-2.1-or-later
/* Which events pmcx stat counts. */
#include <string.h>

#include "stat.h"

/* Four counters, which is the pool's budget on AMD. */
#define CORE_EVENTS	"cycles,instructions,branches,branch-misses"
#define SOFTWARE_EVENTS	"context-switches,cpu-migrations,page-faults"

static const char *const details[] = {
	"L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
	"L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses",
	"L1-dcache-prefetches,L1-dcache-prefetch-misses",
};

static void add(struct session *session, const char *list)
{
	session->nr_events = cli_check(pmcx_events_add(session->events, list));
}

static const char *default_events(const struct options *options)
{
	if (options->raw)
		return CORE_EVENTS;
	if (options->scope == PMCX_SCOPE_CPUS)
		return "cpu-clock," SOFTWARE_EVENTS "," CORE_EVENTS;
	return "task-clock," SOFTWARE_EVENTS "," CORE_EVENTS;
}

static bool is_core(const struct session *session, unsigned int event)
{
	return !strncmp(info_at(session, event)->pmu, "cpu", 3);
}

static void check_event(const struct session *session, unsigned int event)
{
	const struct pmcx_refusal no_pmu = { .reason = PMCX_REASON_NO_PMU };
	const unsigned int counters = session->info.counters + session->info.fixed_counters;
	const struct pmcx_event_info *info = info_at(session, event);
	unsigned int members = 0;
	char text[256];

	if (session->options.raw && !is_core(session, event))
		cli_die("%s: --raw has only the core's counters", info->name);
	if (!is_core(session, event))
		return;
	if (!(session->info.features & PMCX_FEATURE_PMU))
		cli_die("%s: %s", info->name, pmcx_refusal_text(&no_pmu, text, sizeof(text)));

	if (!info->group || !(info->flags & PMCX_EVENT_TOGETHER))
		return;
	for (unsigned int i = 0; i < session->nr_events; i++)
		members += is_core(session, i) && info_at(session, i)->group == info->group &&
			   !(info_at(session, i)->flags & PMCX_EVENT_SAME_NAME);
	if (members > counters)
		cli_die("a group of %u events cannot count together on %u counters; %s", members,
			counters, "split it, or add :W");
}

void choose_events(struct session *session)
{
	const struct options *options = &session->options;

	/* Whoever may program the counters chooses their modes, and one list holds all that fit. */
	session->events = cli_check_ptr(options->raw ? pmcx_events_new(NULL, PMCX_RIGHT_KERNEL) :
					pmcx_events_new_large(NULL, session->info.rights));
	for (unsigned int i = 0; i < options->nr_lists; i++)
		add(session, options->lists[i]);
	session->nr_named = session->nr_events;
	if (!options->nr_lists)
		add(session, default_events(options));
	for (unsigned int i = 0; i < options->detail && i < ARRAY_SIZE(details); i++)
		add(session, details[i]);

	session->unsupported = cli_allocated(calloc(session->nr_events, sizeof(bool)));
	for (unsigned int event = 0; event < session->nr_events; event++)
		check_event(session, event);
}
