// SPDX-License-Identifier: LGPL-2.1-or-later
/* The output of pmcx stat for programs, with perf's columns and keys. */
#include <inttypes.h>
#include <string.h>

#include "common/cli.h"
#include "print.h"

static void print_field(FILE *out, const char *text, const char *separator)
{
	cli_csv_field(out, text, separator);
	fputs(separator, out);
}

static void print_csv(const struct session *session, const struct line *line)
{
	const char *separator = session->options.separator;
	FILE *out = session->out;

	if (session->options.interval)
		fprintf(out, "%.9f%s", line->time, separator);
	if (line->row->cpu >= 0)
		fprintf(out, "CPU%d%s", line->row->cpu, separator);
	if (line->absence)
		fputs(line->absence, out);
	else
		fprintf(out, "%.*Lf", line->decimals, line->value);
	fprintf(out, "%s%s%s", separator, line->unit, separator);
	print_field(out, line->name, separator);
	if (line->row->cgroup)
		print_field(out, line->row->cgroup, separator);
	if (session->options.repeats > 1)
		fprintf(out, "%.2f%%%s", line->spread, separator);
	fprintf(out, "%" PRIu64 "%s%.2f%s", line->counted, separator, line->share, separator);
	if (line->derived.unit)
		fprintf(out, "%.3f", line->derived.value);
	fprintf(out, "%s%s", separator, line->derived.unit ?: "");

	/* The share already tells of an estimate, as in perf. */
	if (line->marks & MARKS_NAMED & ~MARK_ESTIMATE) {
		fputs(separator, out);
		print_marks(out, line->marks);
	}
	putc('\n', out);
}

const struct printer csv_printer = { .line = print_csv };

static json_t *json_value(const struct line *line)
{
	if (line->absence)
		return json_null();
	if (line->decimals || line->value >= INT64_MAX)
		return json_real(line->value);
	return json_integer((json_int_t)(line->value + 0.5L));
}

static json_t *json_marks(const struct line *line)
{
	const char *absence = line->marks & MARK_UNSUPPORTED ? "not-supported" : "not-counted";
	json_t *names = cli_json_marks(line->marks);

	if (line->absence)
		json_array_insert_new(names, 0, json_string(absence));
	return names;
}

static void print_json(const struct session *session, const struct line *line)
{
	const struct options *options = &session->options;
	const struct derived *derived = &line->derived;
	const struct row *row = line->row;
	json_t *object;

	object = json_pack("{so* so* so ss so so* so* sI sf so* ss* so}",
			   "interval", options->interval ? json_real(line->time) : NULL,
			   "cpu", row->cpu >= 0 ? json_integer(row->cpu) : NULL,
			   "counter-value", json_value(line),
			   "unit", line->unit,
			   "event", cli_json_text(line->name),
			   "cgroup", row->cgroup ? cli_json_text(row->cgroup) : NULL,
			   "variance", options->repeats > 1 ? json_real(line->spread) : NULL,
			   "event-runtime", (json_int_t)line->counted,
			   "pcnt-running", line->share,
			   "metric-value", derived->unit ? json_real(derived->value) : NULL,
			   "metric-unit", derived->unit,
			   "marks", json_marks(line));
	cli_json_print(session->out, object);
}

const struct printer json_printer = { .line = print_json };
