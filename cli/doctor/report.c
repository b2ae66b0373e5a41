// SPDX-License-Identifier: LGPL-2.1-or-later
/* Text goes out line by line, so that it shows which check hung. */
#include <stdarg.h>

#include "common/cli.h"
#include "doctor.h"

static const struct {
	const char *text;
	const char *json;
} verdicts[] = {
	[VERDICT_OK]	= { "ok", "ok" },
	[VERDICT_NOTE]	= { "note", "note" },
	[VERDICT_FAIL]	= { "FAIL", "fail" },
};

/* NULL for text. */
static json_t *facts, *findings, *commands;
static bool any_finding, failed;

#define FORMAT(text, format) do {				\
	va_list args;						\
								\
	va_start(args, format);					\
	vsnprintf(text, sizeof(text), format, args);		\
	va_end(args);						\
} while (0)

static void end_line(const char *text)
{
	cli_print_text(stdout, text);
	putchar('\n');
	cli_flush(stdout);
}

void report_open(bool json)
{
	facts = json ? cli_allocated(json_object()) : NULL;
	findings = json ? cli_allocated(json_array()) : NULL;
}

void fact(const char *name, const char *format, ...)
{
	char text[BUFSIZ];

	FORMAT(text, format);
	if (facts) {
		json_object_set_new(facts, name, cli_json_text(text));
		return;
	}
	printf("%-16s", name);
	end_line(text);
}

void finding(const char *check, enum verdict verdict, const char *format, ...)
{
	char text[BUFSIZ];

	FORMAT(text, format);
	failed |= verdict == VERDICT_FAIL;
	if (findings) {
		commands = json_array();
		json_array_append_new(findings, json_pack("{ss ss so so}", "check", check,
							  "verdict", verdicts[verdict].json,
							  "text", cli_json_text(text),
							  "next", commands));
		return;
	}
	printf("%s%-6s%-10s", any_finding ? "" : "\n", verdicts[verdict].text, check);
	end_line(text);
	any_finding = true;
}

void next(const char *format, ...)
{
	char text[BUFSIZ];

	FORMAT(text, format);
	if (commands) {
		json_array_append_new(commands, cli_json_text(text));
		return;
	}
	printf("%-16snext: ", "");
	end_line(text);
}

int report_close(void)
{
	if (findings)
		cli_json_print(stdout, json_pack("{sb so so}", "ok", !failed, "facts", facts,
						 "findings", findings));
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
