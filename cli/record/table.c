// SPDX-License-Identifier: LGPL-2.1-or-later
/* The tables of the hottest functions and the most mispredicted branches. */
#include <inttypes.h>
#include <search.h>
#include <string.h>

#include "record/record.h"

#define ROWS		25
#define NAME_WIDTH	36

struct branch {
	struct place from;
	struct place to;
	uint64_t taken;
	uint64_t mispredicted;
};

static struct symbol **functions;
static size_t nr_functions, functions_room;

/* Those that were ever mispredicted. */
static struct branch **branches;
static size_t nr_branches, branches_room;
static uint64_t all_taken, all_mispredicted;

static int compare_places(const void *a, const void *b)
{
	return memcmp(a, b, 2 * sizeof(struct place));
}

static void count_branch(const struct pmcx_branch *record, const struct space *space)
{
	static void *tree;
	struct branch key = { .from = space_place(space, record->from),
			      .to = space_place(space, record->to) };
	struct branch **found = cli_allocated(tsearch(&key, &tree, compare_places));

	if (*found == &key) {
		*found = cli_allocated(malloc(sizeof(key)));
		**found = key;
	}
	all_taken++;
	(*found)->taken++;
	if (!(record->flags & PMCX_BRANCH_MISPREDICTED))
		return;
	all_mispredicted++;
	if (!(*found)->mispredicted++) {
		branches = cli_grow(branches, nr_branches, &branches_room, sizeof(struct branch *));
		branches[nr_branches++] = *found;
	}
}

static void count_sample(FILE *file __attribute__((unused)), const struct pmcx_sample *sample,
			 const struct space *space)
{
	struct symbol *symbol = sample_place(sample, space).symbol;

	if (!symbol->samples++) {
		functions = cli_grow(functions, nr_functions, &functions_room,
				     sizeof(struct symbol *));
		functions[nr_functions++] = symbol;
	}
	for (unsigned int i = 0; i < sample->nr_branches; i++)
		if (!(sample->branches[i].flags & PMCX_BRANCH_WRONG_PATH))
			count_branch(&sample->branches[i], space);
}

static int descending(uint64_t a, uint64_t b)
{
	return a > b ? -1 : a < b;
}

static int compare_functions(const void *left, const void *right)
{
	const struct symbol *a = *(struct symbol *const *)left, *b = *(struct symbol *const *)right;

	return descending(a->samples, b->samples) ?: strcmp(a->name, b->name);
}

static int compare_branches(const void *left, const void *right)
{
	const struct branch *a = *(struct branch *const *)left, *b = *(struct branch *const *)right;

	return descending(a->mispredicted, b->mispredicted) ?: descending(b->taken, a->taken);
}

static double percent(uint64_t part, uint64_t whole)
{
	return 100.0 * (double)part / (double)whole;
}

static void print_name(FILE *file, struct symbol *symbol, uint64_t offset)
{
	int width = cli_print_text(file, symbol_name(symbol));

	if (offset)
		width += fprintf(file, "+%#" PRIx64, offset);
	fprintf(file, "%*s  ", width < NAME_WIDTH ? NAME_WIDTH - width : 0, "");
}

static void end_row(FILE *file, const struct symbol *symbol)
{
	cli_print_text(file, basename(symbol->file));
	putc('\n', file);
}

static void print_functions(FILE *file, uint64_t samples)
{
	uint64_t rest = samples;

	qsort(functions, nr_functions, sizeof(struct symbol *), compare_functions);
	fprintf(file, "\n%7s  %9s  %-*s  File\n", "Share", "Samples", NAME_WIDTH, "Function");
	for (size_t i = 0; i < nr_functions && i < ROWS; i++) {
		fprintf(file, "%6.2f%%  %9" PRIu64 "  ", percent(functions[i]->samples, samples),
			functions[i]->samples);
		print_name(file, functions[i], 0);
		end_row(file, functions[i]);
		rest -= functions[i]->samples;
	}
	if (nr_functions > ROWS)
		fprintf(file, "%6.2f%%  %9" PRIu64 "  (%zu more)\n", percent(rest, samples), rest,
			nr_functions - ROWS);
}

static void print_branches(FILE *file)
{
	fprintf(file, "\n%" PRIu64 " taken branches recorded, %" PRIu64 " mispredicted\n",
		all_taken, all_mispredicted);
	if (!nr_branches)
		return;

	qsort(branches, nr_branches, sizeof(struct branch *), compare_branches);
	fprintf(file, "\n%7s  %12s  %9s  %-*s  %-*s  File\n", "Share", "Mispredicted", "Taken",
		NAME_WIDTH, "From", NAME_WIDTH, "To");
	for (size_t i = 0; i < nr_branches && i < ROWS; i++) {
		const struct branch *branch = branches[i];

		fprintf(file, "%6.2f%%  %12" PRIu64 "  %9" PRIu64 "  ",
			percent(branch->mispredicted, all_mispredicted), branch->mispredicted,
			branch->taken);
		print_name(file, branch->from.symbol, branch->from.offset);
		print_name(file, branch->to.symbol, branch->to.offset);
		end_row(file, branch->from.symbol);
	}
}

static void print_tables(FILE *file, const struct summary *summary)
{
	const struct pmcx_stream_totals *totals = &summary->totals;

	fprintf(file, "%llu samples, %llu lost: one every %" PRIu64 " of %llu ", totals->written,
		totals->lost, summary->period, totals->count.value);
	cli_print_text(file, summary->event);
	putc('\n', file);

	if (nr_functions)
		print_functions(file, totals->written);
	if (summary->branches)
		print_branches(file);
}

const struct output table_output = { .sample = count_sample, .end = print_tables };
