// SPDX-License-Identifier: GPL-2.0
/*
 * Counts that cannot be true. Some hypervisors offer counters that hold a value
 * and never count, and firmware writes registers where no tracepoint sees it.
 */
#include "core/cpuinfo.h"
#include "counter/cores.h"
#include "counter/page.h"
#include "counter/set.h"

/* No core event comes more often in a nanosecond: 128 FLOPs a cycle, at 8 GHz. */
#define MAX_RATE	1024

/* A count that has moved before may stand still for so long without a question. */
#define PATIENCE_NS	NSEC_PER_MSEC

/* Whether any code that runs in the event's modes makes it count. */
static bool always_counts(const struct pmcx_event *event)
{
	const u32 config = event->config;

	if (event->exclude & PMCX_EXCLUDE_HOST || event->type == PERF_TYPE_HW_CACHE)
		return false;
	if (event->type == PERF_TYPE_HARDWARE)
		return config == PERF_COUNT_HW_INSTRUCTIONS || config == PERF_COUNT_HW_CPU_CYCLES;
	return event->config == 0xc0 ||
	       event->config == (pmcx_cpuinfo.vendor == PMCX_VENDOR_AMD ? 0x76 : 0x3c);
}

/* For a set whose tasks or CPUs have run. */
static bool ran_in_modes_of(const struct pmcx_set *set, const struct pmcx_event *event)
{
	if (!(event->exclude & PMCX_EXCLUDE_KERNEL))
		return true;
	if (event->exclude & PMCX_EXCLUDE_USER)
		return false;
	return pmcx_set_is_own_thread(set) || (set->on_exec && list_empty(&set->roster->members));
}

/* Runs a spare counter of the event's kind for a moment. False if there is none. */
static bool spare_counter_is_stuck(const struct pmcx_set *set, const struct pmcx_spec *spec)
{
	const int cpu = raw_smp_processor_id();
	/* A CPU's counter would push the caller's own aside; the first for any task is dear. */
	const bool for_task = (!set->claim && set->target.task) || pmcx_roster_has(NULL, current);
	struct perf_event_attr attr = { .size = sizeof(attr), .exclude_guest = 1 };
	struct perf_event *event;
	u64 value, enabled, running;

	attr.config = pmcx_intel_fixed_counter(&spec->event) < 0 ?
		      PERF_COUNT_HW_BRANCH_INSTRUCTIONS : PERF_COUNT_HW_INSTRUCTIONS;
	if (pmcx_hybrid)
		attr.config |= (u64)pmcx_core_pmu_of(cpu) << PMCX_CONFIG_PMU_SHIFT;
	event = pmcx_event_create(&attr, for_task ? -1 : cpu, for_task ? current : NULL, NULL);
	if (IS_ERR(event))
		return false;
	value = perf_event_read_value(event, &enabled, &running);
	perf_event_release_kernel(event);
	return running && running == enabled && !value;
}

/* @verdict is what a spare counter has shown during this read: negative until one has. */
static noinline u32 judge(struct pmcx_set *set, unsigned int i, const struct pmcx_count *count,
			  int *verdict)
{
	struct pmcx_progress *progress = &set->progress;
	const struct pmcx_count *seen = &progress->seen[i];
	const struct pmcx_spec *spec = &set->specs[i];
	const s64 time = count->time_counted - seen->time_counted;
	const s64 moved = count->value - seen->value;

	if (spec->kind != PMCX_KIND_CORE || seen->status)
		return 0;
	/* A total is read a moment apart from its time. */
	if (moved)
		return moved / MAX_RATE > time + NSEC_PER_SEC ? PMCX_COUNT_OVERWRITTEN : 0;
	if (time <= (count->value ? PATIENCE_NS : 0))
		return 0;

	if (!count->value && !count->status && always_counts(&spec->event) &&
	    ran_in_modes_of(set, &spec->event))
		return PMCX_COUNT_STUCK;
	if (*verdict < 0 && !(progress->tried && time_before(jiffies, progress->tried + HZ))) {
		progress->tried = jiffies;
		*verdict = spare_counter_is_stuck(set, spec);
	}
	return *verdict > 0 ? PMCX_COUNT_STUCK : 0;
}

void pmcx_progress_check(struct pmcx_set *set, struct pmcx_count *counts, size_t nr_rows)
{
	struct pmcx_count *seen = set->progress.seen;
	const unsigned int nr = set->nr_events;
	int verdict = -1;
	size_t i;

	for (i = 0; i < nr; i++) {
		const u64 moved = counts[i].value - seen[i].value;

		if (unlikely(!moved || moved > (u64)MAX_RATE * NSEC_PER_SEC)) {
			seen[i].status |= judge(set, i, &counts[i], &verdict);
			set->progress.marked |= !!seen[i].status;
		}
		if (moved) {
			seen[i].value = counts[i].value;
			seen[i].time_counted = counts[i].time_counted;
		}
	}
	if (likely(!set->progress.marked))
		return;

	pmcx_view_hide(set->view);
	for (i = 0; i < nr_rows * nr; i++)
		counts[i].status |= seen[i % nr].status;
}
