/* SPDX-License-Identifier: GPL-2.0 */
/* Outside the pool: ordinary, unpinned counters, among which perf shares the PMU. */
#ifndef PMCX_DIRECT_H
#define PMCX_DIRECT_H

#include "meter.h"

static inline struct pmcx_totals pmcx_direct_read(struct perf_event *event)
{
	struct pmcx_totals totals;
	u64 running;

	totals.value = perf_event_read_value(event, &totals.enabled, &running);
	totals.missed = totals.enabled - running;
	return totals;
}

#endif
