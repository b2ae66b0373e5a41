// SPDX-License-Identifier: LGPL-2.1-or-later
/* pmcx bandwidth: its intervals and its output. */
#include <math.h>

#include "abmc.h"
#include "commands.h"
#include "common/cli.h"

static const char help[] =
	"Usage: pmcx bandwidth [-I MS] [-n N] [--json] [-- COMMAND]\n"
	"Show the memory traffic of each L3 domain in bytes a second, by type. It needs\n"
	"an AMD CPU with ABMC, and resctrl unmounted.\n"
	"\n"
	"  -I, --interval MS  the default is 1000\n"
	"  -n, --count N      stop after N intervals\n"
	"      --json         an object on a line for each domain and interval\n"
	"  -- COMMAND         one interval, as long as COMMAND\n";

static struct abmc abmc;
static uint64_t started;
static bool as_json, failed;

static void print_heading(void)
{
	printf("%9s", "MB/s at");
	for (size_t i = 0; i < NR_COLUMNS; i++)
		printf(" %11s", columns[i].title);
	printf(" %11s  L3 of CPUs\n", "total");
}

/* The last of @rates is their total. */
static void print_text(double time, const char *cpus, const double *rates, uint32_t marks)
{
	printf("%7.3f s", time);
	for (size_t i = 0; i <= NR_COLUMNS; i++) {
		if (isnan(rates[i]))
			printf(" %11s", "unavailable");
		else
			printf(" %11.1f", rates[i] / 1e6);
	}
	printf("  %s", cpus);
	for (const struct pmcx_mark *mark; (mark = cli_mark_take(&marks));)
		printf("  [%s]", mark->name);
	putchar('\n');
}

static void print_json(double time, const char *cpus, const double *rates, uint32_t marks)
{
	json_t *json = json_pack("{sf ss}", "time", time, "cpus", cpus);

	for (size_t i = 0; i <= NR_COLUMNS; i++)
		json_object_set_new(json, i < NR_COLUMNS ? columns[i].key : "total",
				    isnan(rates[i]) ? json_null() : json_integer(rates[i]));
	if (marks)
		json_object_set_new(json, "marks", cli_json_marks(marks));
	cli_json_print(stdout, json);
}

static void print_domain(const struct domain *domain)
{
	const uint64_t end = domain->reader < 0 ? abmc.read : domain->read;
	char *cpus = cli_cpu_list(&domain->cpus);
	double rates[NR_COLUMNS + 1] = {};

	for (size_t i = 0; i < NR_COLUMNS; i++) {
		rates[i] = abmc_rate(&abmc, domain, i);
		if (columns[i].types & abmc.types)
			rates[NR_COLUMNS] += rates[i];
	}
	(as_json ? print_json : print_text)((double)(int64_t)(end - started) / NSEC_PER_SEC, cpus,
					    rates, domain->marks);
	free(cpus);
}

/* A domain that was offline throughout has no line. */
static void end_interval(bool last)
{
	cli_check(abmc_read(&abmc));
	if (last)
		cli_check(abmc_verify(&abmc));
	for (size_t i = 0; i < abmc.nr_domains; i++)
		if (abmc.domains[i].reader >= 0 || abmc.domains[i].marks)
			print_domain(&abmc.domains[i]);
	cli_flush(stdout);
	abmc_next_interval(&abmc);
}

static void tend(void)
{
	failed = abmc_read(&abmc);
	if (failed)
		cli_warn("%s", pmcx_error());
}

static void sleep_for(uint64_t ns)
{
	const uint64_t deadline = cli_now() + ns;
	struct pollfd none;

	for (uint64_t now = cli_now(); now < deadline && !failed; now = cli_now()) {
		const struct timespec left = cli_timespec(deadline - now);

		cli_poll_tending(&none, 0, &left, tend);
	}
}

static int measure_intervals(uint64_t ms, uint64_t count)
{
	if (!as_json)
		print_heading();
	while (count--) {
		sleep_for(ms * 1000000);
		if (failed)
			return EXIT_FAILURE;
		end_interval(!count);
	}
	return EXIT_SUCCESS;
}

/* The command is not cut short because its measurement has failed. */
static int measure_command(struct cli_child *child)
{
	struct pollfd end = { .fd = cli_child_pidfd(child), .events = POLLIN };
	int status;

	cli_child_start(child);
	while (!failed && !end.revents)
		cli_poll_tending(&end, 1, NULL, tend);
	status = cli_child_wait(child);
	if (failed)
		return EXIT_FAILURE;
	if (!as_json)
		print_heading();
	end_interval(true);
	return status;
}

int cmd_bandwidth(int argc, char **argv)
{
	static const struct option options[] = {
		{ "interval", required_argument, NULL, 'I' },
		{ "count", required_argument, NULL, 'n' },
		{ "json", no_argument, NULL, 'j' },
		{}
	};
	char **command = cli_take_command(&argc, argv);
	uint64_t ms = 1000, count = UINT64_MAX;
	int option, status;
	struct cli_child child;

	while ((option = cli_option(argc, argv, "I:n:", options, help)) != -1) {
		if (option == 'j')
			as_json = true;
		else if (command)
			cli_misuse("-%c does not go with a command", option);
		else if (option == 'I')
			ms = cli_number("the interval", optarg, 1, 600000);
		else
			count = cli_number("the count", optarg, 1, INT64_MAX);
	}
	if (optind < argc)
		cli_misuse("unexpected argument '%s'; a command goes after --", argv[optind]);

	if (command)
		cli_child_fork(&child, command, NULL, NULL);
	cli_listen_for_cpus();
	abmc_open(&abmc);
	started = abmc.began;
	status = command ? measure_command(&child) : measure_intervals(ms, count);
	return failed ? status : cli_release(abmc.dev, PMCX_RELEASE(PMCX_LEASE_QOS), status);
}
