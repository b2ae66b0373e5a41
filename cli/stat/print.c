// SPDX-License-Identifier: LGPL-2.1-or-later
/* Which lines pmcx stat prints, where, and what each one says. */
#include <locale.h>
#include <string.h>
#include <sys/param.h>

#include "print.h"

static const struct printer *const printers[] = {
	[FORMAT_TABLE] = &table_printer,
	[FORMAT_CSV] = &csv_printer,
	[FORMAT_JSON] = &json_printer,
};

void print_open(struct session *session)
{
	const struct options *options = &session->options;

	if (options->output && strcmp(options->output, "-") != 0)
		session->out = fopen(options->output, options->append ? "ae" : "we");
	else if (options->output_fd)
		session->out = fdopen(options->output_fd, options->append ? "a" : "w");
	else
		session->out = options->output ? stdout : stderr;
	if (!session->out)
		cli_die("cannot write to %s: %m", options->output ?: "that descriptor");

	/* A report goes out in one piece, even beside other programs' output. */
	if (session->out == stderr)
		setvbuf(stderr, NULL, _IOFBF, 0);
	if (options->format == FORMAT_TABLE && !options->no_big_num)
		setlocale(LC_NUMERIC, "");
}

void print_marks(FILE *file, uint32_t marks)
{
	const char *space = "";

	for (const struct pmcx_mark *mark; (mark = cli_mark_take(&marks)); space = " ")
		fprintf(file, "%s%s", space, mark->name);
}

static void print_line(struct session *session, const struct row *row, unsigned int event,
		       double time)
{
	const struct pmcx_event_info *info = info_at(session, event);
	const struct figure *figure = &row->events[event].figure;
	const bool clock = is_clock(event_at(session, event));
	struct line line = {
		.row = row,
		.name = info->name,
		.unit = clock ? "msec" : info->unit,
		.value = clock ? figure->value / 1e6 : figure->value * info->scale,
		.decimals = clock || info->scale != 1 ? 2 : 0,
		.time = time,
		.share = 100,
		.spread = figure_spread(figure),
		.marks = figure->marks,
	};

	/* A cgroup in which nothing ran would only be noise. */
	if (!figure->runs || (row->below_target && !figure->enabled && !figure->value &&
			      !(figure->marks & PMCX_COUNT_MISSED)))
		return;

	if (!has_value(figure))
		line.absence = figure->marks & MARK_UNSUPPORTED ? "<not supported>" :
								  "<not counted>";
	if (figure->counted < figure->enabled)
		line.share = MIN(100.0 * figure->counted / figure->enabled, 99.99);
	line.counted = figure->counted / figure->runs;
	line.derived = derive(session, row, event);
	if (line.derived.marks & ~figure->marks)
		line.marks |= MARK_INEXACT_RATIO;
	if (row->has_unlisted)
		line.marks |= MARK_UNLISTED;
	session->marks_shown |= line.marks;
	printers[session->options.format]->line(session, &line);
}

/* perf goes through the CPUs for each event, and through the events for each cgroup. */
static void print_lines(struct session *session, double time)
{
	const struct printer *printer = printers[session->options.format];

	if (!session->reports++ && printer->heading)
		printer->heading(session);

	if (session->options.per_cpu) {
		for (unsigned int event = 0; event < session->nr_events; event++)
			for (const struct row *row = session->rows; row; row = row->next)
				print_line(session, row, event, time);
		return;
	}
	for (const struct row *row = session->rows; row; row = row->next)
		for (unsigned int event = 0; event < session->nr_events; event++)
			print_line(session, row, event, time);
}

void print_interval(struct session *session, double time)
{
	print_lines(session, time);
	cli_flush(session->out);
}

void print_summary(struct session *session)
{
	const struct printer *printer = printers[session->options.format];

	if (!session->options.interval)
		print_lines(session, 0);
	if (printer->footing)
		printer->footing(session);
	cli_flush(session->out);
}
