// SPDX-License-Identifier: LGPL-2.1-or-later
/* pmcx: finds the subcommand. */
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "common/cli.h"

/* Without @run, it is the program pmcx-NAME beside this one. */
static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "info", NULL, "Show the counters and features of this machine" },
	{ "doctor", NULL, "Say why pmcx does not work here, and test every counter" },
	{ "list", NULL, "List the events and registers of this CPU" },
	{ "encode", NULL, "Show the unit and raw encoding of events" },
	{ "stat", NULL, "Count events of a command, a process, CPUs or cgroups" },
	{ "record", NULL, "Sample a command, and show its hottest functions" },
	{ "read", NULL, "Read and decode registers" },
	{ "write", cmd_write, "Write registers, for the length of a command or for good" },
	{ "rdmsr", cmd_rdmsr, "Read a register as msr-tools does" },
	{ "wrmsr", cmd_wrmsr, "Write a register as msr-tools does" },
	{ "watch", NULL, "Show the values and rates of registers at intervals" },
	{ "bandwidth", NULL, "Show the memory bandwidth of each L3 domain" },
	{ "trace", NULL, "Show who accesses a register, the kernel included" },
	{ "policy", cmd_policy, "Check, load, show or reset the site policy" },
	{ "run", cmd_run, "Run a job with a narrowed descriptor" },
	{ "export", NULL, "Serve counters as Prometheus metrics" },
};

static int help(FILE *file, int status)
{
	fputs("Usage: pmcx SUBCOMMAND [OPTION]...\n\n", file);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(file, "  %-11s%s\n", commands[i].name, commands[i].summary);
	fputs("\n\"pmcx SUBCOMMAND --help\" has its options.\n", file);
	cli_flush(file);
	return status;
}

static void __noreturn exec_beside(const char *name, char **argv)
{
	char self[PATH_MAX] = "", *path;

	if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0)
		cli_die("cannot find pmcx-%s without /proc: %m", name);
	if (asprintf(&path, "%s/pmcx-%s", dirname(self), name) < 0)
		cli_die("out of memory");
	argv[0] = path;
	execv(path, argv);
	cli_die("cannot run %s: %m", path);
}

int main(int argc, char **argv)
{
	struct pmcx_suggestion nearest = { .typed = argv[1] };

	if (argc < 2)
		return help(stderr, EXIT_USAGE);
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help"))
		return help(stdout, EXIT_SUCCESS);
	if (!strcmp(argv[1], "--version")) {
		puts("pmcx " PMCX_VERSION);
		cli_flush(stdout);
		return EXIT_SUCCESS;
	}

	for (const struct command *c = commands; c < commands + ARRAY_SIZE(commands); c++) {
		if (strcmp(argv[1], c->name) != 0)
			continue;
		if (!c->run)
			exec_beside(c->name, argv + 1);
		return cli_run(c->name, c->run, argc - 1, argv + 1);
	}

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		pmcx_suggest(&nearest, commands[i].name);
	if (nearest.best)
		cli_misuse("unknown subcommand '%s'; did you mean %s?", argv[1], nearest.best);
	cli_misuse("unknown subcommand '%s'", argv[1]);
}
