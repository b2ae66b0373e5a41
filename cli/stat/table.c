// SPDX-License-Identifier: LGPL-2.1-or-later
/* The output of pmcx stat for people, laid out like perf's. */
#include <sys/param.h>

#include "print.h"

#define NAME_WIDTH	32
#define DERIVED_WIDTH	34

static void print_words(FILE *out, const char *const *words, unsigned int count, char between)
{
	for (unsigned int i = 0; i < count && words[i]; i++) {
		if (i)
			putc(between, out);
		cli_print_text(out, words[i]);
	}
}

static void print_heading(const struct session *session)
{
	const struct options *options = &session->options;
	FILE *out = session->out;

	if (options->interval) {
		fprintf(out, "#%15s %s%18s unit event\n", "time",
			options->per_cpu ? "CPU     " : "", "count");
		return;
	}
	fputs("\n Performance counter stats for ", out);
	if (options->nr_targets) {
		fputs(options->scope == PMCX_SCOPE_CGROUP ? "cgroup '" : "process id '", out);
		print_words(out, options->targets, options->nr_targets, ',');
	} else if (options->cpu_list) {
		fprintf(out, "'CPU(s) %s", options->cpu_list);
	} else if (options->scope == PMCX_SCOPE_CPUS) {
		fputs("'system wide", out);
	} else {
		putc('\'', out);
		print_words(out, (const char *const *)options->command, -1U, ' ');
	}
	putc('\'', out);
	if (options->repeats > 1)
		fprintf(out, " (%u runs)", session->elapsed.runs);
	fputs(":\n\n", out);
}

/* Returns how far the next column is. */
static int print_padded(FILE *out, const char *text, int width)
{
	const int length = cli_print_text(out, text);

	return MAX(width - length, 0);
}

static int print_name(FILE *out, const struct line *line)
{
	const int gap = print_padded(out, line->name, NAME_WIDTH);

	if (!line->row->cgroup)
		return gap;
	fprintf(out, "%*s ", gap, "");
	return print_padded(out, line->row->cgroup, NAME_WIDTH / 2);
}

static void print_remarks(const struct session *session, const struct line *line, int gap)
{
	FILE *out = session->out;

	if (session->options.repeats > 1 && !line->absence) {
		fprintf(out, "%*s ( +- %5.2f%% )", gap, "", line->spread);
		gap = 0;
	}
	if (line->share < 100) {
		fprintf(out, "%*s (%.2f%%)", gap, "", line->share);
		gap = 0;
	}
	if (line->marks & MARKS_NAMED) {
		fprintf(out, "%*s [", gap, "");
		print_marks(out, line->marks);
		putc(']', out);
	}
	putc('\n', out);
}

static void print_line(const struct session *session, const struct line *line)
{
	const struct derived *derived = &line->derived;
	FILE *out = session->out;
	int gap;

	if (session->options.interval)
		fprintf(out, "%16.9f ", line->time);
	if (line->row->cpu >= 0)
		fprintf(out, "CPU%-4d ", line->row->cpu);
	if (line->absence)
		fprintf(out, "%18s", line->absence);
	else
		fprintf(out, "%'18.*Lf", line->decimals, line->value);
	fprintf(out, " %-4s ", line->unit);

	gap = print_name(out, line) + DERIVED_WIDTH;
	if (derived->unit)
		gap -= fprintf(out, "%*s # %8.*f%s%s", gap - DERIVED_WIDTH, "",
			       derived->unit[0] == '%' ? 2 : 3, derived->value,
			       derived->unit[0] == '%' ? "" : " ", derived->unit);
	print_remarks(session, line, MAX(gap, 0));
}

static void print_times(const struct session *session)
{
	const struct options *options = &session->options;
	FILE *out = session->out;

	fprintf(out, "\n%18.9Lf seconds time elapsed", session->elapsed.value);
	if (options->repeats > 1)
		fprintf(out, "  ( +- %5.2f%% )", figure_spread(&session->elapsed));
	putc('\n', out);
	if (options->scope == PMCX_SCOPE_PROCESS && !options->nr_targets)
		fprintf(out, "\n%18.9Lf seconds user\n%18.9Lf seconds sys\n", session->user.value,
			session->system.value);
	putc('\n', out);
}

static void print_footing(const struct session *session)
{
	uint32_t marks = session->marks_shown;

	if (!session->options.interval)
		print_times(session);
	for (const struct pmcx_mark *mark; (mark = cli_mark_take(&marks));)
		fprintf(session->out, " [%s] %s.\n", mark->name, mark->meaning);
}

const struct printer table_printer = {
	.heading = print_heading,
	.line = print_line,
	.footing = print_footing,
};
