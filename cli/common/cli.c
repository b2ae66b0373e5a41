// SPDX-License-Identifier: LGPL-2.1-or-later
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "common/cli.h"

static const char *command_name;

/*
 * The next file to be opened would take the number of a closed standard descriptor, and
 * get its output. The stand-in can be neither read nor written, and a command lacks it.
 */
static void reserve_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/", O_PATH | O_CLOEXEC) != fd)
			cli_die("cannot reserve the closed descriptor %d: %m", fd);
}

int cli_run(const char *name, int (*command)(int argc, char **argv), int argc, char **argv)
{
	int status;

	command_name = name;
	reserve_standard_descriptors();
	status = command(argc, argv);
	cli_flush(stdout);
	return status;
}

int cli_print_text(FILE *file, const char *text)
{
	int length = 0;

	for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
		/* U+0080 to U+009F are control characters too. */
		if (c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0)
			length += fprintf(file, "\\x%02x", *++c);
		else if (iscntrl(*c))
			length += fprintf(file, "\\x%02x", *c);
		else
			length += putc(*c, file) != EOF;
	}
	return length;
}

static void say(const char *format, va_list args)
{
	char message[4096];

	vsnprintf(message, sizeof(message), format, args);
	fflush(stdout);
	setvbuf(stderr, NULL, _IOLBF, 0);
	fputs("pmcx: ", stderr);
	cli_print_text(stderr, message);
	putc('\n', stderr);
}

void cli_warn(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(format, args);
	va_end(args);
}

void cli_die(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(format, args);
	va_end(args);
	exit(EXIT_FAILURE);
}

void cli_misuse(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(format, args);
	va_end(args);
	fprintf(stderr, "Try: pmcx%s%s --help\n", command_name ? " " : "", command_name ?: "");
	exit(EXIT_USAGE);
}

int cli_check(int result)
{
	if (result < 0)
		cli_die("%s", pmcx_error());
	return result;
}

void *cli_check_ptr(void *result)
{
	if (!result)
		cli_die("%s", pmcx_error());
	return result;
}

void *cli_allocated(void *memory)
{
	if (!memory)
		cli_die("out of memory");
	return memory;
}

void cli_flush(FILE *file)
{
	if (fflush(file) || ferror(file))
		cli_die("cannot write the output: %m");
}

int cli_option(int argc, char **argv, const char *letters, const struct option *options,
	       const char *help)
{
	static const struct option none[] = { {} };
	const char *known;
	int option;

	opterr = 0;
	option = getopt_long(argc, argv, letters, options ?: none, NULL);
	if (option != '?')
		return option;

	if (optopt == 'h' || (!optopt && !strcmp(argv[optind - 1], "--help"))) {
		fputs(help, stdout);
		cli_flush(stdout);
		exit(EXIT_SUCCESS);
	}
	if (!optopt)
		cli_misuse("unknown option %s", argv[optind - 1]);
	known = optopt < 128 ? strchr(letters, optopt) : NULL;
	if (optopt < 128 && !known && strncmp(argv[optind - 1], "--", 2) != 0)
		cli_misuse("unknown option -%c", optopt);
	cli_misuse("option %s %s", argv[optind - 1],
		   strchr(argv[optind - 1], '=') ? "takes no value" : "needs a value");
}

uint64_t cli_number(const char *what, const char *text, uint64_t min, uint64_t max)
{
	uint64_t value = 0;
	const int err = pmcx_number_parse(text, &value);

	if (err == -EINVAL)
		cli_misuse("%s '%s' is not a number", what, text);
	if (err || value < min || value > max)
		cli_misuse("%s %s is not between %" PRIu64 " and %" PRIu64, what, text, min, max);
	return value;
}

void cli_cpus(struct pmcx_cpus *cpus, const char *list)
{
	if (pmcx_cpus_parse(cpus, list))
		cli_misuse("%s", pmcx_error());
}
