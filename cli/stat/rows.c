// SPDX-License-Identifier: LGPL-2.1-or-later
/* The rows of the output, in the order of their first appearance. */
#include <search.h>
#include <string.h>

#include "common/cli.h"
#include "stat.h"

static void *index_of_rows;
static struct row **last_link;

/* No cgroup has this ID, and no row with a path is a CPU's. */
#define ID_BY_PATH	0

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	if (a->target != b->target || a->id != b->id)
		return (int)(a->target - b->target) ?: (a->id > b->id) - (a->id < b->id);
	return a->id == ID_BY_PATH && a->cgroup ? strcmp(a->cgroup, b->cgroup) : 0;
}

static struct row *find_or_make(struct session *session, const struct row *key)
{
	struct row *row, **found = tfind(key, &index_of_rows, compare_rows);

	if (found)
		return *found;
	row = cli_allocated(calloc(1, sizeof(*row) + session->nr_events * sizeof(row->events[0])));
	*row = *key;
	cli_allocated(tsearch(row, &index_of_rows, compare_rows));
	*(last_link ?: &session->rows) = row;
	last_link = &row->next;
	return row;
}

/* Makes the row if there is none yet. */
struct row *row_find(struct session *session, unsigned int target, uint64_t id)
{
	return find_or_make(session, &(struct row){ .target = target, .id = id, .cpu = -1 });
}

/* Likewise, for a cgroup whatever its ID. Takes over @path. */
struct row *row_find_path(struct session *session, unsigned int target, char *path)
{
	const struct row key = { .target = target, .id = ID_BY_PATH, .cpu = -1, .cgroup = path };
	struct row *row = find_or_make(session, &key);

	if (row->cgroup != path)
		free(path);
	return row;
}

/* Adds one process's or CPU's share to the reading that is being taken. */
void row_event_add(struct row_event *entry, const struct pmcx_count *count)
{
	if (!entry->present)
		entry->now = (struct pmcx_count){};
	entry->present = true;
	pmcx_count_add(&entry->now, count);
}

/* Drops the latest reading, and keeps the figures of earlier runs. */
void rows_restart(struct session *session)
{
	for (struct row *row = session->rows; row; row = row->next)
		for (unsigned int i = 0; i < session->nr_events; i++)
			row->events[i] = (struct row_event){ .figure = row->events[i].figure };
}

/* Forgets the cgroups that have left their sets' tables. */
void rows_next_interval(struct session *session)
{
	for (last_link = &session->rows; *last_link;) {
		struct row *row = *last_link;

		if (row->below_target && !row->reported) {
			*last_link = row->next;
			tdelete(row, &index_of_rows, compare_rows);
			free(row->cgroup);
			free(row);
			continue;
		}
		for (unsigned int i = 0; i < session->nr_events; i++) {
			const struct pmcx_count now = row->events[i].now;

			row->events[i] = (struct row_event){ .now = now, .before = now };
		}
		row->reported = false;
		last_link = &row->next;
	}
}
