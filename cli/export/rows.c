// SPDX-License-Identifier: LGPL-2.1-or-later
/* From the rows of a set's table to series: one for each cgroup, CPU or uncore domain. */
#include <inttypes.h>
#include <limits.h>
#include <search.h>
#include <string.h>

#include "common/count.h"
#include "export.h"

#define NS_PER_SECOND	1e9

/*
 * What removed cgroups had counted under a path that is in use again. Restarting
 * a service replaces its cgroup between two scrapes, and the series must go on.
 */
struct legacy {
	char *path;
	struct pmcx_count counts[];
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

static void add_counts(struct pmcx_count *sums, const struct pmcx_table *table, unsigned int row)
{
	const struct pmcx_count *counts = counts_of(table, row);

	for (unsigned int i = 0; i < table->nr_events; i++)
		cli_count_add(&sums[i], &counts[i]);
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static struct legacy *find_legacy(void *const *tree, const char *path)
{
	struct legacy **found = tfind(&path, tree, compare_paths);

	return found ? *found : NULL;
}

static struct legacy *get_legacy(void **tree, const char *path, unsigned int nr_events)
{
	const size_t size = sizeof(struct legacy) + nr_events * sizeof(struct pmcx_count);
	struct legacy *legacy = find_legacy(tree, path);

	if (legacy)
		return legacy;
	legacy = cli_allocated(calloc(1, size + strlen(path) + 1));
	legacy->path = memcpy((char *)legacy + size, path, strlen(path));
	cli_allocated(tsearch(legacy, tree, compare_paths));
	return legacy;
}

/* Two names that are not UTF-8 may be spelt alike. No true path has two slashes in a row. */
static const struct text *cgroup_label(const char *path, uint64_t inode)
{
	char unique[PATH_MAX + sizeof("//18446744073709551615")];
	static struct text label;

	label.size = 0;
	if (label_add(&label, "id", *path ? path : "/"))
		return &label;
	snprintf(unique, sizeof(unique), "%s//%" PRIu64, path, inode);
	return label_text("id", unique);
}

/* Moves the cgroup's legacy, if it has one, to @kept. */
static void export_cgroup(const struct set *set, const struct pmcx_table *table, unsigned int row,
			  const char *path, void **kept)
{
	const struct text *label = cgroup_label(path, table->rows[row].id);
	struct legacy *legacy = find_legacy(&set->legacies, path);
	const size_t size = table->nr_events * sizeof(struct pmcx_count);

	if (legacy) {
		memcpy(get_legacy(kept, path, table->nr_events)->counts, legacy->counts, size);
		add_counts(legacy->counts, table, row);
	}
	export_row(set, legacy ? legacy->counts : counts_of(table, row), label);
}

/* A removed cgroup's row comes before that of any successor. */
static void export_cgroups(struct set *set, const struct pmcx_table *table)
{
	bool *too_long = cli_allocated(calloc(table->nr_rows, sizeof(*too_long)));
	char path[PATH_MAX];
	void *kept = NULL;

	set->omitted = 0;
	for (unsigned int row = 0; row < table->nr_rows; row++) {
		const bool removed = table->rows[row].flags & PMCX_ROW_REMOVED;

		too_long[row] = too_long[table->rows[row].parent] ||
				pmcx_table_path(table, row, path, sizeof(path)) < 0;
		if (too_long[row])
			set->omitted += !removed;
		else if (removed)
			add_counts(get_legacy(&set->legacies, path, table->nr_events)->counts,
				   table, row);
		else
			export_cgroup(set, table, row, path, &kept);
	}
	tdestroy(set->legacies, free);
	set->legacies = kept;
	free(too_long);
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
