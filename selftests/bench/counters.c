// SPDX-License-Identifier: GPL-2.0
/* Counting with libpmcx, and the choice between it and its peers. */
#include <linux/perf_event.h>
#include <stdlib.h>
#include <unistd.h>

#include "bench.h"

const uint64_t event_configs[MAX_EVENTS] = {
	PERF_COUNT_HW_INSTRUCTIONS,
	PERF_COUNT_HW_CPU_CYCLES,
	PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
	PERF_COUNT_HW_BRANCH_MISSES,
	PERF_COUNT_HW_CACHE_MISSES,
};

struct set {
	struct counters counters;
	struct pmcx_set *set;
	struct pmcx_count counts[MAX_EVENTS];
	uint64_t values[MAX_EVENTS];
};

static void read_totals(void *arg)
{
	struct set *s = arg;

	must_pmcx(pmcx_set_read(s->set, s->counts));
}

static void read_table(void *arg)
{
	struct set *s = arg;

	must_have((void *)pmcx_set_table(s->set));
}

static void read_mapped(void *arg)
{
	struct set *s = arg;

	if (pmcx_set_values(s->set, s->values))
		errx(1, "the counts are not exact");
}

static void restart(void *arg)
{
	struct set *s = arg;

	must_pmcx(pmcx_set_stop(s->set));
	must_pmcx(pmcx_set_start(s->set));
}

static void close_set(void *arg)
{
	struct set *s = arg;

	pmcx_set_close(s->set);
	free(s);
}

static struct counters *open_set(enum pmcx_scope scope, unsigned int flags)
{
	struct pmcx_event events[MAX_EVENTS];
	struct pmcx_set_options wanted = {
		.size = sizeof(wanted),
		.events = events,
		.nr_events = options.events,
		.flags = flags,
		.scope = scope,
		.target = scope == PMCX_SCOPE_CGROUP ? cgroup_open_top() : 0,
	};
	bool rows = scope == PMCX_SCOPE_CPUS || scope == PMCX_SCOPE_CGROUP;
	struct set *s = zalloc(1, sizeof(*s));

	for (unsigned int i = 0; i < options.events; i++)
		events[i] = (struct pmcx_event){
			.type = PERF_TYPE_HARDWARE,
			.exclude = PMCX_EXCLUDE_KERNEL | PMCX_EXCLUDE_HV,
			.config = event_configs[i],
		};
	s->set = must_have(pmcx_set_open(device(), &wanted));
	s->counters = (struct counters){
		rows ? read_table : read_totals, read_mapped, restart, close_set
	};
	return &s->counters;
}

struct counters *counters_open(enum pmcx_scope scope, bool mapped, bool home_only)
{
	unsigned int flags = mapped ? PMCX_SET_USER_READ : 0;

	if (subject_is("pmcx"))
		return open_set(scope, flags);
	if (subject_is("pmcx-unpooled"))
		return open_set(scope, flags | PMCX_SET_NO_POOL);
	if (subject_is("perf"))
		return perf_open(scope, mapped, home_only);
	if (subject_is("PAPI") && scope == PMCX_SCOPE_THREAD)
		return papi_open();
	no_such_subject();
}
