// SPDX-License-Identifier: GPL-2.0
/* Reading a set: its totals, or a table with a row for each line. */
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "core/compat.h"
#include "core/request.h"
#include "counter/counter.h"
#include "counter/set.h"

/* Up to this many counts are made on the stack. */
#define FEW_EVENTS	8

static __always_inline int lock_and_sync(struct pmcx_set *set, struct pmcx_refusal *why)
{
	mutex_lock(&set->lock);
	if (unlikely(set->revoked)) {
		mutex_unlock(&set->lock);
		return pmcx_refuse(why, PMCX_REASON_REVOKED, PMCX_NO_INDEX, 0);
	}
	set->ops->sync(set);
	return 0;
}

static noinline __cold void mark_partial(struct pmcx_count *count, u64 missed, s64 other_core,
					 const struct pmcx_set *set)
{
	/* Outside the pool the two are by different clocks. perf shares by whole ticks. */
	const u64 error = set->claim ? 0 : other_core / 32 + NSEC_PER_MSEC / 2;

	count->time_counted -= min(missed, count->time_counted);
	count->status |= PMCX_COUNT_PARTIAL;
	if (other_core > 0)
		count->status |= PMCX_COUNT_OTHER_CORE |
				 (missed > other_core + error ? PMCX_COUNT_SHARED : 0);
}

static __always_inline void read_cell(struct pmcx_count *count, const struct pmcx_cell *cell,
				      u32 status, bool started, const struct pmcx_set *set)
{
	const struct pmcx_totals totals = pmcx_cell_totals(cell, started);

	*count = (struct pmcx_count){
		.value = totals.value,
		.time_enabled = totals.enabled,
		.time_counted = totals.enabled,
		.status = status | cell->status,
	};
	if (unlikely((s64)totals.missed > 0))
		mark_partial(count, totals.missed, totals.other_core, set);
}

static __always_inline void read_cells(const struct pmcx_set *set, const struct pmcx_cell *cells,
				       struct pmcx_count *count, bool started)
{
	const struct pmcx_cell *cell = cells, *end = cells + set->nr_events;
	const u32 status = set->status;

	do {
		read_cell(count++, cell, status, started, set);
	} while (++cell != end);
}

/* The loop is compiled twice, without the test. */
static __always_inline void read_line(const struct pmcx_set *set, const struct pmcx_line *line,
				      struct pmcx_count *counts)
{
	if (likely(set->started))
		read_cells(set, line->cells, counts, true);
	else
		read_cells(set, line->cells, counts, false);
}

/* A sum of parts that had gaps for both causes has both. */
static noinline __cold u32 add_marks(u32 sum, u32 part)
{
	const u32 gap = PMCX_COUNT_PARTIAL | PMCX_COUNT_OTHER_CORE;
	const bool shared = (sum & gap) == PMCX_COUNT_PARTIAL || (part & gap) == PMCX_COUNT_PARTIAL;

	sum |= part & ~PMCX_COUNT_ELSEWHERE;
	return shared && sum & PMCX_COUNT_OTHER_CORE ? sum | PMCX_COUNT_SHARED : sum;
}

static __always_inline void add_counts(struct pmcx_count *sum, const struct pmcx_count *part,
				       unsigned long nr)
{
	for (; nr; nr--, sum++, part++) {
		sum->value += part->value;
		sum->time_enabled += part->time_enabled;
		sum->time_counted += part->time_counted;
		if (unlikely(part->status))
			sum->status = add_marks(sum->status, part->status);
	}
}

static noinline void add_lower_lines(const struct pmcx_set *set, struct pmcx_count *counts)
{
	struct pmcx_count *scratch = counts + set->nr_events;
	const struct pmcx_line *line = &set->top;

	list_for_each_entry_continue(line, &set->lines, node) {
		read_line(set, line, scratch);
		add_counts(counts, scratch, set->nr_events);
	}
}

/* @counts has room for two lines. */
static __always_inline void sum_lines(struct pmcx_set *set, struct pmcx_count *counts)
{
	read_line(set, &set->top, counts);
	if (!list_is_last(&set->top.node, &set->lines))
		add_lower_lines(set, counts);
	pmcx_progress_check(set, counts, 1);
}

static __always_inline int read_totals(struct pmcx_set *set, struct pmcx_set_read *request,
				       struct pmcx_count *counts)
{
	const int err = lock_and_sync(set, &request->header.refusal);

	if (err)
		return err;
	sum_lines(set, counts);
	mutex_unlock(&set->lock);

	return _copy_to_user(u64_to_user_ptr(request->counts), counts,
			     set->nr_events * sizeof(*counts)) ? -EFAULT : 0;
}

/* The events of @line as one, each being its encoding for some type of core. */
static struct pmcx_count merge_line(const struct pmcx_set *set, const struct pmcx_line *line)
{
	struct pmcx_cell merged = {};
	struct pmcx_count count;
	unsigned int i;

	for (i = set->nr_events; i--;) {
		const struct pmcx_totals totals = pmcx_cell_totals(&line->cells[i], set->started);

		if (merged.offset.enabled)
			pmcx_totals_merge(&merged.offset, &totals);
		else
			pmcx_totals_add(&merged.offset, &totals);
		merged.status |= line->cells[i].status;
	}
	read_cell(&count, &merged, set->status, false, set);
	if (set->nr_events > 1 && merged.offset.enabled)
		count.status &= ~(PMCX_COUNT_OTHER_CORE | PMCX_COUNT_SHARED);
	return count;
}

/* For a sampler's set that has not been shut. */
void pmcx_set_read_merged(struct pmcx_set *set, struct pmcx_count *count)
{
	struct pmcx_count totals[2 * PMCX_MAX_SAMPLED];
	const struct pmcx_line *line;
	unsigned int i;

	*count = (struct pmcx_count){};
	mutex_lock(&set->lock);
	set->ops->sync(set);
	list_for_each_entry(line, &set->lines, node) {
		const struct pmcx_count part = merge_line(set, line);

		add_counts(count, &part, 1);
	}
	sum_lines(set, totals);
	for (i = 0; i < set->nr_events; i++)
		count->status |= set->progress.seen[i].status;
	mutex_unlock(&set->lock);
}

long pmcx_set_read_ioctl(struct pmcx_set *set, struct pmcx_set_read *request)
{
	struct pmcx_count few[2 * FEW_EVENTS] __uninitialized, *counts = few;
	int err;

	if (set->nr_events > FEW_EVENTS) {
		counts = kmalloc_array(2 * set->nr_events, sizeof(*counts), GFP_KERNEL_ACCOUNT);
		if (!counts)
			return -ENOMEM;
	}
	err = read_totals(set, request, counts);
	if (counts != few)
		kfree(counts);
	return err;
}

/* One allocation, which starts at @counts. */
struct table {
	struct pmcx_count *counts;
	struct pmcx_row *rows;
	char *names;
	u32 nr_rows;
	u32 names_size;
};

static void measure_table(struct pmcx_set *set, struct table *table)
{
	struct pmcx_line *line;

	/* Rows without a name share the empty one at the start. */
	*table = (struct table){ .names_size = 1 };
	list_for_each_entry(line, &set->lines, node) {
		if (line->hidden)
			continue;
		line->row = table->nr_rows++;
		if (line->name)
			table->names_size += strlen(line->name) + 1;
	}
}

static int fill_table(struct pmcx_set *set, struct table *table)
{
	const size_t nr = set->nr_events, nr_counts = nr * table->nr_rows;
	const struct pmcx_line *line;
	size_t row;
	char *name;

	table->counts = kvmalloc(nr_counts * sizeof(*table->counts) +
				 table->nr_rows * sizeof(*table->rows) + table->names_size,
				 PMCX_GFP_LARGE);
	if (!table->counts)
		return -ENOMEM;
	table->rows = (struct pmcx_row *)(table->counts + nr_counts);
	table->names = (char *)(table->rows + table->nr_rows);
	name = table->names;
	*name++ = '\0';

	list_for_each_entry(line, &set->lines, node) {
		const char *from = line->name;

		if (line->hidden)
			continue;
		table->rows[line->row] = (struct pmcx_row){
			.id = line->id,
			.parent = line->parent ? line->parent->row : 0,
			.name = from ? name - table->names : 0,
			.flags = line->flags,
		};
		while (from && (*name++ = *from++))
			;
		read_line(set, line, &table->counts[line->row * nr]);
	}

	for (row = table->nr_rows - 1; row; row--)
		add_counts(&table->counts[table->rows[row].parent * nr], &table->counts[row * nr],
			   nr);
	pmcx_progress_check(set, table->counts, table->nr_rows);
	return 0;
}

long pmcx_set_rows_ioctl(struct pmcx_set *set, struct pmcx_set_rows *request)
{
	struct table table;
	u64 number;
	int err;

	err = lock_and_sync(set, &request->header.refusal);
	if (err)
		return err;
	measure_table(set, &table);
	if (table.nr_rows > request->nr_rows || table.names_size > request->names_size)
		err = -ENOSPC;
	else
		err = fill_table(set, &table);
	number = ++set->tables;
	mutex_unlock(&set->lock);

	request->nr_rows = table.nr_rows;
	request->names_size = table.names_size;
	if (err)
		return err;

	if (copy_to_user(u64_to_user_ptr(request->counts), table.counts,
			 (void *)table.rows - (void *)table.counts) ||
	    copy_to_user(u64_to_user_ptr(request->rows), table.rows,
			 table.nr_rows * sizeof(*table.rows)) ||
	    copy_to_user(u64_to_user_ptr(request->names), table.names, table.names_size))
		err = -EFAULT;
	else
		WRITE_ONCE(set->delivered, number);
	kvfree(table.counts);
	return err;
}
