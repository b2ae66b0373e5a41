// SPDX-License-Identifier: LGPL-2.1-or-later
/* The rows of the output, in the order of their first appearance. */
#include <search.h>

#include "common/count.h"
#include "stat.h"

static void *index_of_rows;
static struct row **last_link;

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return (int)(a->target - b->target) ?: (a->id > b->id) - (a->id < b->id);
}

/* Makes the row if there is none yet. */
struct row *row_find(struct session *session, unsigned int target, uint64_t id)
{
	const struct row key = { .target = target, .id = id, .cpu = -1 };
	struct row *row, **found = tfind(&key, &index_of_rows, compare_rows);

	if (found)
		return *found;
	row = cli_allocated(calloc(1, sizeof(*row) + session->nr_events * sizeof(row->cells[0])));
	*row = key;
	cli_allocated(tsearch(row, &index_of_rows, compare_rows));
	*(last_link ?: &session->rows) = row;
	last_link = &row->next;
	return row;
}

/* Adds one process's or CPU's share to the reading that is being taken. */
void cell_add(struct cell *cell, const struct pmcx_count *count)
{
	if (!cell->present)
		cell->now = (struct pmcx_count){};
	cell->present = true;
	cli_count_add(&cell->now, count);
}

/* Drops the latest reading, and keeps the figures of earlier runs. */
void rows_restart(struct session *session)
{
	for (struct row *row = session->rows; row; row = row->next)
		for (unsigned int event = 0; event < session->nr_events; event++)
			row->cells[event] = (struct cell){ .figure = row->cells[event].figure };
}

/* Forgets the cgroups that have been shown for the last time. */
void rows_next_interval(struct session *session)
{
	for (last_link = &session->rows; *last_link;) {
		struct row *row = *last_link;

		if (row->below_target && !row->alive) {
			*last_link = row->next;
			tdelete(row, &index_of_rows, compare_rows);
			free(row->cgroup);
			free(row);
			continue;
		}
		for (struct cell *cell = row->cells; cell < row->cells + session->nr_events; cell++)
			*cell = (struct cell){ .now = cell->now, .before = cell->now };
		row->alive = false;
		last_link = &row->next;
	}
}
