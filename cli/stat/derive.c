// SPDX-License-Identifier: LGPL-2.1-or-later
/* The figure beside a count: a ratio to another count, or a rate. */
#include <linux/perf_event.h>
#include <string.h>

#include "stat.h"

#define CACHE_MISS	(PERF_COUNT_HW_CACHE_RESULT_MISS << 16)
#define L3_MISSES	0x0104
#define L3_ACCESSES	0xff04

static const struct {
	uint64_t part, whole;
	double factor;
	const char *unit;
} ratios[] = {
	{ PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CPU_CYCLES, 1, "insn per cycle" },
	{ PERF_COUNT_HW_BRANCH_MISSES, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 100,
	  "% of all branches" },
	{ PERF_COUNT_HW_CACHE_MISSES, PERF_COUNT_HW_CACHE_REFERENCES, 100, "% of all cache refs" },
	{ PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, PERF_COUNT_HW_CPU_CYCLES, 100,
	  "% frontend cycles idle" },
	{ PERF_COUNT_HW_STALLED_CYCLES_BACKEND, PERF_COUNT_HW_CPU_CYCLES, 100,
	  "% backend cycles idle" },
};

bool is_clock(const struct pmcx_event *event)
{
	return event->type == PERF_TYPE_SOFTWARE &&
	       (event->config == PERF_COUNT_SW_CPU_CLOCK ||
		event->config == PERF_COUNT_SW_TASK_CLOCK);
}

static double value_of(const struct figure *figure)
{
	return has_value(figure) ? figure->value : 0;
}

static struct derived quotient(double value, const struct figure *whole, const char *unit)
{
	return (struct derived){ value / value_of(whole), unit, whole->marks };
}

/* To the event that differs from @event only in its config, which is @whole. */
static struct derived ratio(const struct session *session, const struct row *row,
			    unsigned int event, uint64_t whole, double factor, const char *unit)
{
	struct pmcx_event wanted = *event_at(session, event);

	wanted.config = whole;
	for (unsigned int i = 0; i < session->nr_events; i++)
		if (!memcmp(event_at(session, i), &wanted, sizeof(wanted)) &&
		    value_of(&row->events[i].figure))
			return quotient(factor * value_of(&row->events[event].figure),
					&row->events[i].figure, unit);
	return (struct derived){};
}

static struct derived find_ratio(const struct session *session, const struct row *row,
				 unsigned int index)
{
	const struct pmcx_event *event = event_at(session, index);

	if (event->type == PERF_TYPE_HW_CACHE && event->config & CACHE_MISS)
		return ratio(session, row, index, event->config & ~CACHE_MISS, 100,
			     "% of all accesses");
	if (event->config == L3_MISSES && !strcmp(info_at(session, index)->pmu, "amd_l3"))
		return ratio(session, row, index, L3_ACCESSES, 100, "% of all L3 accesses");
	for (size_t i = 0; i < ARRAY_SIZE(ratios); i++)
		if (event->type == PERF_TYPE_HARDWARE && event->config == ratios[i].part)
			return ratio(session, row, index, ratios[i].whole, ratios[i].factor,
				     ratios[i].unit);
	return (struct derived){};
}

/* The row's clock, in nanoseconds; NULL unless it has one that has advanced. */
static const struct figure *time_run(const struct session *session, const struct row *row)
{
	for (unsigned int i = 0; i < session->nr_events; i++)
		if (is_clock(event_at(session, i)))
			return value_of(&row->events[i].figure) ? &row->events[i].figure : NULL;
	return NULL;
}

static struct derived rate(double value, const struct figure *time)
{
	static const char *const units[] = { "/sec", "K/sec", "M/sec", "G/sec" };
	struct derived found = quotient(value * 1e9, time, units[0]);

	for (size_t i = 1; found.value >= 1000 && i < ARRAY_SIZE(units); i++) {
		found.value /= 1000;
		found.unit = units[i];
	}
	return found;
}

struct derived derive(const struct session *session, const struct row *row, unsigned int index)
{
	const struct pmcx_event_info *info = info_at(session, index);
	const struct pmcx_event *event = event_at(session, index);
	const struct figure *figure = &row->events[index].figure, *time = time_run(session, row);
	const struct derived found = find_ratio(session, row, index);
	const double value = value_of(figure);

	if (!has_value(figure) || !session->elapsed.value)
		return (struct derived){};
	if (found.unit)
		return found;
	if (is_clock(event))
		return quotient(value / 1e9, &session->elapsed, "CPUs utilized");
	if (!strcmp(info->unit, "Joules"))
		return quotient(value * info->scale, &session->elapsed, "Watts");
	if (!time || *info->unit || info->flags & PMCX_EVENT_UNCORE)
		return (struct derived){};
	if (event->type == PERF_TYPE_HARDWARE && event->config == PERF_COUNT_HW_CPU_CYCLES)
		return quotient(value, time, "GHz");
	return rate(value * info->scale, time);
}
