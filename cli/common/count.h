/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Adding counts up. */
#ifndef CLI_COUNT_H
#define CLI_COUNT_H

#include <pmcx.h>
#include <sys/param.h>

/* For parts that each had their own time: processes, CPUs, cgroups, uncore units. */
static inline void cli_count_add(struct pmcx_count *sum, const struct pmcx_count *part)
{
	sum->value += part->value;
	sum->time_enabled += part->time_enabled;
	sum->time_counted += part->time_counted;
	sum->status |= part->status;
}

/* For types of core, which each count for their share of the same time. */
static inline void cli_count_merge(struct pmcx_count *sum, const struct pmcx_count *part)
{
	const uint64_t enabled = MAX(sum->time_enabled, part->time_enabled);

	cli_count_add(sum, part);
	sum->time_enabled = enabled;
}

#endif
