/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Adding counts up. */
#ifndef CLI_COUNT_H
#define CLI_COUNT_H

#include <pmcx.h>
#include <sys/param.h>

/* The marks that say why time is missing, for an event that only one type of core has. */
#define CORE_TYPE_MARKS	(PMCX_COUNT_OTHER_CORE | PMCX_COUNT_SHARED)

static inline bool cli_lacked_counter(uint32_t status)
{
	return status & (status & PMCX_COUNT_OTHER_CORE ? PMCX_COUNT_SHARED : PMCX_COUNT_PARTIAL);
}

/* For parts that each had their own time: processes, CPUs, cgroups, uncore units. */
static inline void cli_count_add(struct pmcx_count *sum, const struct pmcx_count *part)
{
	const bool lacked = cli_lacked_counter(sum->status) || cli_lacked_counter(part->status);

	sum->value += part->value;
	sum->time_enabled += part->time_enabled;
	sum->time_counted += part->time_counted;
	sum->status |= part->status;
	if (lacked && sum->status & PMCX_COUNT_OTHER_CORE)
		sum->status |= PMCX_COUNT_SHARED;
}

/*
 * For types of core, which each count for their share of the same time. Once the sum
 * has every type, CORE_TYPE_MARKS do not hold for it: what it lacks, lacked a counter.
 */
static inline void cli_count_merge(struct pmcx_count *sum, const struct pmcx_count *part)
{
	const uint64_t enabled = MAX(sum->time_enabled, part->time_enabled);

	cli_count_add(sum, part);
	sum->time_enabled = enabled;
}

/* A 0 from a counter that was stuck says nothing of what ran. */
static inline bool cli_count_is_stuck(const struct pmcx_count *count)
{
	return count->status & PMCX_COUNT_STUCK && count->time_enabled && !count->value;
}

#endif
