// SPDX-License-Identifier: LGPL-2.1-or-later
/* From the rows of a set's table to series: one for each cgroup, CPU or uncore domain. */
#include "common/count.h"
#include "common/marks.h"
#include "export.h"

#define NS_PER_SECOND	1e9

/* Each series repeats its cgroup's path, which whoever owns a delegated cgroup chooses. */
#define PATH_BYTES_MAX	1024

/* A cgroup's path as it stands in a label, within a text of all of them. */
struct path {
	size_t start, size;
	bool inexact, too_long;
};

static const struct {
	enum metric events;
	enum metric missed;
} metrics[] = {
	[SCOPE_CGROUP]	= { METRIC_CGROUP_EVENTS, METRIC_CGROUP_MISSED },
	[SCOPE_CPU]	= { METRIC_CPU_EVENTS, METRIC_CPU_MISSED },
	[SCOPE_UNCORE]	= { METRIC_UNCORE_EVENTS, METRIC_UNCORE_MISSED },
};

/* Each encoding of a hybrid CPU's event counts for a part of the time. */
struct pmcx_count counter_count(const struct counter *counter, const struct pmcx_count *row)
{
	const struct pmcx_count *parts = row + counter->column;
	struct pmcx_count sum = parts[0];

	for (unsigned int i = 1; i < counter->nr_encodings; i++) {
		cli_count_merge(&sum, &parts[i]);
		sum.status &= ~CORE_TYPE_MARKS;
	}
	return sum;
}

/* A cgroup whose tasks have not run has a true 0. A CPU's row has one only if it counted. */
static void export_row(const struct set *set, const struct pmcx_count *row,
		       const struct text *where)
{
	for (unsigned int i = 0; i < set->nr_counters; i++) {
		const struct counter *counter = set->counters[i];
		const struct pmcx_count count = counter_count(counter, row);
		const enum metric metric = metrics[set->scope].events;

		if (counter->status.error)
			continue;
		if (count.time_counted < count.time_enabled)
			metric_real(metrics[set->scope].missed, &counter->labels, where,
				    (count.time_enabled - count.time_counted) / NS_PER_SECOND);
		if (cli_count_is_stuck(&count) ||
		    (!count.time_counted && (count.time_enabled || set->scope != SCOPE_CGROUP)))
			continue;
		if (counter->scale == 1)
			metric_count(metric, &counter->labels, where, count.value);
		else
			metric_real(metric, &counter->labels, where, count.value * counter->scale);
	}
}

static const struct pmcx_count *counts_of(const struct pmcx_table *table, unsigned int row)
{
	return table->counts + (size_t)row * table->nr_events;
}

static struct path add_path(struct text *all, const struct path *parent, const char *name)
{
	static struct text text;
	struct path path = { .start = all->size, .too_long = parent->too_long };

	if (path.too_long)
		return path;
	text.size = 0;
	if (parent->size)
		text_append(&text, all->data + parent->start, parent->size);
	text_append(&text, "/", 1);
	path.inexact = !text_append_value(&text, name) || parent->inexact;
	path.size = text.size;
	path.too_long = path.size > PATH_BYTES_MAX;
	if (!path.too_long)
		text_append(all, text.data, text.size);
	return path;
}

/* Two names that are not UTF-8 may be spelt alike. No true path has two slashes in a row. */
static void label_cgroup(struct text *label, const struct text *all, const struct path *path,
			 unsigned long long inode)
{
	char suffix[sizeof("//18446744073709551615")];

	label->size = 0;
	text_append(label, "id=\"", 4);
	text_append(label, path->size ? all->data + path->start : "/", path->size ?: 1);
	if (path->inexact)
		text_append(label, suffix, snprintf(suffix, sizeof(suffix), "//%llu", inode));
	text_append(label, "\",", 2);
}

/* The other marks are not a cgroup's own, and the whole event has them. */
static void mark_cgroup(const struct set *set, uint32_t marks, struct text *label)
{
	const size_t size = label->size;

	for (const struct cli_mark *mark = cli_marks; marks && mark->name; mark++) {
		if (!(marks & mark->bit))
			continue;
		label->size = size;
		label_add(label, "mark", mark->name);
		for (unsigned int i = 0; i < set->nr_counters; i++)
			metric_count(METRIC_CGROUP_MARK, &set->counters[i]->labels, label, 1);
	}
}

static void export_cgroups(struct set *set, const struct pmcx_table *table)
{
	struct path *paths = cli_allocated(calloc(table->nr_rows, sizeof(*paths)));
	struct text all = {}, label = {};

	set->omitted = 0;
	for (unsigned int i = 0; i < table->nr_rows; i++) {
		const struct pmcx_count *counts = counts_of(table, i);
		const struct pmcx_row *row = &table->rows[i];

		if (i)
			paths[i] = add_path(&all, &paths[row->parent], table->names + row->name);
		if (row->flags & PMCX_ROW_REMOVED)
			continue;
		if (paths[i].too_long) {
			set->omitted++;
			continue;
		}
		label_cgroup(&label, &all, &paths[i], row->id);
		export_row(set, counts, &label);
		mark_cgroup(set, (counts->status & PMCX_COUNT_MISSED) |
				 (row->flags & PMCX_ROW_UNLISTED ? MARK_UNLISTED : 0), &label);
	}
	free(label.data);
	free(all.data);
	free(paths);
}

void rows_export(struct set *set, const struct pmcx_table *table)
{
	if (set->scope == SCOPE_CGROUP) {
		export_cgroups(set, table);
		return;
	}
	for (unsigned int row = 1; row < table->nr_rows; row++)
		export_row(set, counts_of(table, row),
			   label_number(set->scope == SCOPE_CPU ? "cpu" : "domain",
					table->rows[row].id));
}
