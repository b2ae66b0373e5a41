// SPDX-License-Identifier: LGPL-2.1-or-later
/* Counting with --raw: the core PMU is leased, and programmed directly. */
#include <linux/perf_event.h>
#include <string.h>

#include "common/clock.h"
#include "stat.h"

static struct pmcx_pmc *pmc;
static unsigned int counters[PMCX_MAX_EVENTS];
static uint64_t *last_values;	/* of each event on each CPU */
static uint64_t started, stopped;

/* Every CPU gets the same selects, so each type of core must have the same encoding. */
static bool suits_all_cores(const struct session *session, unsigned int event)
{
	const struct pmcx_event_info *next = info_at(session, event + 1);

	if (info_at(session, event)->flags & PMCX_EVENT_SAME_NAME)
		return event_at(session, event)->config == event_at(session, event - 1)->config;
	return !strcmp(info_at(session, event)->pmu, "cpu") ||
	       (next && next->flags & PMCX_EVENT_SAME_NAME);
}

static void open_raw(struct session *session, pid_t child __attribute__((unused)))
{
	const struct options *options = &session->options;

	pmc = cli_check_ptr(pmcx_pmc_open(session->dev, options->cpu_list ? &options->cpus : NULL));
	last_values = cli_allocated(calloc(pmcx_cpus_count(pmcx_pmc_cpus(pmc)),
					   session->nr_events * sizeof(*last_values)));
	for (unsigned int event = 0; event < session->nr_events; event++) {
		const struct pmcx_event_info *info = info_at(session, event);
		struct pmcx_event encoding = *event_at(session, event);
		int counter;

		if (!suits_all_cores(session, event))
			cli_die("%s: --raw programs all types of core alike", info->name);
		if (info->flags & PMCX_EVENT_SAME_NAME)
			continue;
		if (encoding.type >= PERF_TYPE_MAX)
			encoding.type = PERF_TYPE_RAW;
		counter = pmcx_pmc_add(pmc, &encoding);
		if (counter < 0)
			cli_die("%s: %s", info->name, pmcx_error());
		counters[event] = counter;
	}
}

static void start_raw(void)
{
	cli_check(pmcx_pmc_start(pmc));
	started = cli_now();
	stopped = 0;
}

/* The other CPUs' counts are good when one has gone. */
static uint32_t status_after(int err)
{
	if (err && pmcx_last_refusal()->reason == PMCX_REASON_CPU_OFFLINE)
		return PMCX_COUNT_OFFLINE;
	return cli_check(err);
}

static void stop_raw(void)
{
	stopped = cli_now();
	status_after(pmcx_pmc_stop(pmc));
}

/* A CPU that has gone keeps its last count. */
static void read_cpu(struct session *session, int cpu, uint64_t time, uint64_t *values)
{
	const bool per_cpu = session->options.per_cpu;
	struct row *row = row_find(session, 0, per_cpu ? (uint64_t)cpu : ROW_WHOLE);

	row->cpu = per_cpu ? cpu : -1;
	for (unsigned int event = 0; event < session->nr_events; event++) {
		struct pmcx_count count = { .time_enabled = time, .time_counted = time };

		if (info_at(session, event)->flags & PMCX_EVENT_SAME_NAME)
			continue;
		count.status = status_after(pmcx_pmc_count(pmc, cpu, counters[event],
							   &values[event]));
		count.value = values[event];
		cell_add(&row->cells[event], &count);
	}
}

static void read_raw(struct session *session)
{
	const uint64_t time = (stopped ?: cli_now()) - started;
	uint64_t *values = last_values;

	status_after(pmcx_pmc_read(pmc));
	pmcx_for_each_cpu(cpu, pmcx_pmc_cpus(pmc)) {
		read_cpu(session, cpu, time, values);
		values += session->nr_events;
	}
}

static void close_raw(void)
{
	pmcx_pmc_close(pmc);
	free(last_values);
}

const struct counting raw_counting = {
	.open = open_raw,
	.start = start_raw,
	.stop = stop_raw,
	.read = read_raw,
	.close = close_raw,
};
