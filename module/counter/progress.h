/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_PROGRESS_H
#define PMCX_PROGRESS_H

#include <linux/pmcx.h>

struct pmcx_set;

/**
 * struct pmcx_progress - how a set's totals have moved, under its lock
 * @seen: for each event, the last total that had moved, and the marks that it has earned
 * @tried: when a spare counter was last tried, in jiffies; 0 if never
 * @marked: some event has a mark
 */
struct pmcx_progress {
	struct pmcx_count *seen;
	unsigned long tried;
	bool marked;
};

/* Judges the first row of @counts, which is the whole set, and marks every row. May sleep. */
void pmcx_progress_check(struct pmcx_set *set, struct pmcx_count *counts, size_t nr_rows);

#endif
