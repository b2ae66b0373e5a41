// SPDX-License-Identifier: GPL-2.0
/* Reading a set: its totals, or a table with a row for each line. */
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "counter.h"
#include "ioctl.h"
#include "set.h"

/* Up to this many counts are made on the stack. */
#define FEW_EVENTS	8

static int lock_and_sync(struct pmcx_set *set, struct pmcx_refusal *why)
{
	mutex_lock(&set->lock);
	if (unlikely(set->revoked)) {
		mutex_unlock(&set->lock);
		return pmcx_refuse(why, PMCX_REASON_REVOKED, PMCX_NO_INDEX, 0);
	}
	set->ops->sync(set);
	return 0;
}

static __always_inline struct pmcx_count count_of(const struct pmcx_set *set,
						  const struct pmcx_line *line, unsigned long i)
{
	const struct pmcx_totals totals = pmcx_cell_totals(&line->cells[i], set->started);
	struct pmcx_count count = {
		.value = totals.value,
		.time_enabled = totals.enabled,
		.time_counted = totals.enabled,
		.status = set->status | line->cells[i].status,
	};

	if (unlikely((s64)totals.missed > 0)) {
		count.time_counted -= min(totals.missed, totals.enabled);
		count.status |= PMCX_COUNT_PARTIAL;
		if (set->specs[i].one_core_type)
			count.status |= PMCX_COUNT_OTHER_CORE;
	}
	return count;
}

static __always_inline void count_add(struct pmcx_count *sum, const struct pmcx_count *part)
{
	sum->value += part->value;
	sum->time_enabled += part->time_enabled;
	sum->time_counted += part->time_counted;
	sum->status |= part->status & ~PMCX_COUNT_ELSEWHERE;
}

static __always_inline void read_line(const struct pmcx_set *set, const struct pmcx_line *line,
				      struct pmcx_count *counts)
{
	unsigned long i;

	for (i = 0; i < set->nr_events; i++)
		counts[i] = count_of(set, line, i);
}

static __always_inline int read_totals(struct pmcx_set *set, struct pmcx_set_read *request,
				       struct pmcx_count *counts)
{
	const struct pmcx_line *line = &set->top;
	unsigned long i;
	int err;

	err = lock_and_sync(set, &request->header.refusal);
	if (err)
		return err;

	read_line(set, line, counts);
	list_for_each_entry_continue(line, &set->lines, node) {
		for (i = 0; i < set->nr_events; i++) {
			const struct pmcx_count part = count_of(set, line, i);

			count_add(&counts[i], &part);
		}
	}
	mutex_unlock(&set->lock);

	return copy_to_user(u64_to_user_ptr(request->counts), counts,
			    set->nr_events * sizeof(*counts)) ? -EFAULT : 0;
}

long pmcx_set_read(void *object, void *request)
{
	struct pmcx_count few[FEW_EVENTS], *counts = few;
	struct pmcx_set *set = object;
	int err;

	if (set->nr_events > FEW_EVENTS) {
		counts = kmalloc_array(set->nr_events, sizeof(*counts), GFP_KERNEL_ACCOUNT);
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
	size_t i, row;
	char *name;

	table->counts = kvmalloc(nr_counts * sizeof(*table->counts) +
				 table->nr_rows * sizeof(*table->rows) + table->names_size,
				 GFP_KERNEL_ACCOUNT);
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
		for (i = 0; i < nr; i++)
			count_add(&table->counts[table->rows[row].parent * nr + i],
				  &table->counts[row * nr + i]);
	return 0;
}

long pmcx_set_rows(void *object, void *arg)
{
	struct pmcx_set_rows *request = arg;
	struct pmcx_set *set = object;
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
