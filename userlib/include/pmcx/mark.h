/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The PMCX_COUNT_* marks: their names, and what becomes of them in a sum. */
#ifndef LIBPMCX_MARK_H
#define LIBPMCX_MARK_H

#include <pmcx/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The library has no mark in bits 16 to 31, so a program can add its own there. */
struct pmcx_mark {
	uint32_t bit;
	const char *name;	/* like "cpu-offline" */
	const char *meaning;
};

/* Each mark in turn; NULL after the last. */
const struct pmcx_mark *pmcx_mark_at(unsigned int index);

/* The name of the first of @marks in that order: "" if there is none, or else never empty. */
const char *pmcx_mark_name(uint32_t marks);

/* Whether time is missing for want of a counter, and not just for the type of core. */
static inline bool pmcx_marks_lacked_counter(uint32_t marks)
{
	return marks & (marks & PMCX_COUNT_OTHER_CORE ? PMCX_COUNT_SHARED : PMCX_COUNT_PARTIAL);
}

/* For parts that each had their own time: processes, CPUs, cgroups, uncore units. */
static inline void pmcx_count_add(struct pmcx_count *sum, const struct pmcx_count *part)
{
	const bool lacked = pmcx_marks_lacked_counter(sum->status) ||
			    pmcx_marks_lacked_counter(part->status);

	sum->value += part->value;
	sum->time_enabled += part->time_enabled;
	sum->time_counted += part->time_counted;
	sum->status |= part->status;
	sum->incidents += part->incidents;
	if (lacked && sum->status & PMCX_COUNT_OTHER_CORE)
		sum->status |= PMCX_COUNT_SHARED;
}

/* For types of core, which each count for their share of the same time. */
static inline void pmcx_count_merge(struct pmcx_count *sum, const struct pmcx_count *part)
{
	const uint64_t enabled = sum->time_enabled;

	pmcx_count_add(sum, part);
	sum->time_enabled = enabled > part->time_enabled ? enabled : part->time_enabled;
}

/* Ends a sum that has every type of core: what that still lacks, lacked a counter. */
static inline void pmcx_count_merged(struct pmcx_count *sum)
{
	sum->status &= ~(PMCX_COUNT_PARTIAL | PMCX_COUNT_OTHER_CORE | PMCX_COUNT_SHARED);
	if (sum->time_counted < sum->time_enabled)
		sum->status |= PMCX_COUNT_PARTIAL;
}

#ifdef __cplusplus
}
#endif

#endif
