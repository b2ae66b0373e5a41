/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_LINE_H
#define PMCX_LINE_H

#include <linux/kernel.h>
#include <linux/list.h>

/**
 * struct pmcx_totals - what only grows
 * @value: of an event
 * @enabled: time
 * @missed: the part of @enabled without a counter
 * @other_core: the part of @missed on a type of core that lacks the event
 */
struct pmcx_totals {
	u64 value;
	u64 enabled;
	u64 missed;
	u64 other_core;
};

/**
 * struct pmcx_cell - one event on one line
 * @raw: grows whether the set is started or not; the scope's sync sets it
 * @offset: the total is this, plus @raw while the set is started
 * @status: PMCX_COUNT_* marks that are the cell's own
 */
struct pmcx_cell {
	struct pmcx_totals raw;
	struct pmcx_totals offset;
	u32 status;
};

/**
 * struct pmcx_line - the part of a set that becomes one row
 * @node: in the set, after its parent
 * @parent: NULL for the set's top line
 * @name: a cgroup's, or NULL
 * @id: as in struct pmcx_row
 * @flags: likewise
 * @row: its index in the table being made
 * @hidden: it has no row, and nothing to add to one
 * @cells: by event, without those of the lines below it
 *
 * The set's lock guards it.
 */
struct pmcx_line {
	struct list_head node;
	struct pmcx_line *parent;
	const char *name;
	u64 id;
	u32 flags;
	u32 row;
	bool hidden;
	struct pmcx_cell *cells;
};

static inline void pmcx_totals_add(struct pmcx_totals *to, const struct pmcx_totals *from)
{
	to->value += from->value;
	to->enabled += from->enabled;
	to->missed += from->missed;
	to->other_core += from->other_core;
}

static inline void pmcx_totals_sub(struct pmcx_totals *to, const struct pmcx_totals *from)
{
	to->value -= from->value;
	to->enabled -= from->enabled;
	to->missed -= from->missed;
	to->other_core -= from->other_core;
}

/* For two types of core over the same time: what one has missed, the other may have counted. */
static inline void pmcx_totals_merge(struct pmcx_totals *to, const struct pmcx_totals *from)
{
	to->value += from->value;
	to->missed -= min(to->missed, from->enabled - from->missed);
	to->other_core = 0;
}

static inline struct pmcx_totals pmcx_cell_totals(const struct pmcx_cell *cell, bool started)
{
	struct pmcx_totals totals = cell->offset;

	if (started)
		pmcx_totals_add(&totals, &cell->raw);
	return totals;
}

#endif
