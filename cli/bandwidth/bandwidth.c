// SPDX-License-Identifier: LGPL-2.1-or-later
/* pmcx bandwidth: memory traffic of each L3 domain, by AMD's assignable counters (ABMC). */
#include <cpuid.h>
#include <fcntl.h>
#include <math.h>
#include <time.h>

#include "common/child.h"
#include "common/cli.h"
#include "common/domain.h"
#include "common/job.h"
#include "common/register.h"

static const char help[] =
	"Usage: pmcx bandwidth [-I MS] [-n N] [--json] [-- COMMAND]\n"
	"Show the memory traffic of each L3 domain in bytes a second, by type. It needs\n"
	"an AMD CPU with ABMC, and resctrl unmounted.\n"
	"\n"
	"  -I, --interval MS  the default is 1000\n"
	"  -n, --count N      stop after N intervals\n"
	"      --json         an object on a line for each domain and interval\n"
	"  -- COMMAND         one interval, as long as COMMAND\n";

/* Column N has counter N. @types are bits of L3_QOS_ABMC_CFG.BW_TYPE. */
static const struct column {
	const char *title;
	const char *key;
	uint32_t types;
} columns[] = {
	{ "local read",   "local_reads",      0x01 },
	{ "remote read",  "remote_reads",     0x02 },
	{ "slow read",    "slow_reads",       0x30 },
	{ "local NT",     "local_nt_writes",  0x04 },
	{ "remote NT",    "remote_nt_writes", 0x08 },
	{ "write-back",   "write_backs",      0x40 },
};

#define NR_COLUMNS	ARRAY_SIZE(columns)

/* Reading a counter is two operations: choose it, and read QM_CTR. */
#define OPS_PER_DOMAIN	(2 * NR_COLUMNS)

struct domain {
	char *cpus;
	struct pmcx_msr_result last[NR_COLUMNS];
};

/* @types are those that the CPU can count; a count is @unit bytes, and wraps at @wrap_mask. */
struct meter {
	int dev;
	bool json;
	uint32_t types;
	uint32_t unit;
	uint64_t wrap_mask;
	uint64_t no_data;
	uint64_t start;
	struct pmcx_batch *reads;
	struct domain *domains;
	size_t nr_domains;
};

static struct pmcx_msr_op set(const char *name, uint64_t value)
{
	const struct pmcx_bits bits = cli_bits(name);

	return (struct pmcx_msr_op){
		.msr = bits.msr,
		.mask = bits.mask,
		.value = value << bits.shift,
	};
}

static struct pmcx_msr_op assignment(unsigned int counter, uint32_t types)
{
	return set("L3_QOS_ABMC_CFG", set("L3_QOS_ABMC_CFG.BW_TYPE", types).value |
				      set("L3_QOS_ABMC_CFG.CNTR_ID", counter).value |
				      set("L3_QOS_ABMC_CFG.CNTR_EN", 1).value |
				      set("L3_QOS_ABMC_CFG.CFG_EN", 1).value);
}

static struct pmcx_msr_op selection(unsigned int counter)
{
	return set("QM_EVTSEL", set("QM_EVTSEL.EVENT_ID", 1).value |
				set("QM_EVTSEL.EXTENDED", 1).value |
				set("QM_EVTSEL.RMID", counter).value);
}

static void probe(struct meter *meter)
{
	const struct pmcx_msr_op on = set("L3_QOS_EXT_CFG.ABMC_EN", 1);
	unsigned int eax, ebx, ecx, edx;

	if (pmcx_msr_query(meter->dev, PMCX_THIS_CPU, on.msr, on.mask, 0, NULL)) {
		if (pmcx_last_refusal()->reason == PMCX_REASON_ABSENT)
			cli_die("this CPU has no ABMC; try: pmcx stat -a -e l3_misses");
		cli_die("%s", pmcx_error());
	}

	__cpuid_count(0x80000020, 3, eax, ebx, ecx, edx);
	meter->types = ecx;
	/* AMD leaves the width at 0 where it is 44. */
	__cpuid_count(0xf, 1, eax, ebx, ecx, edx);
	meter->unit = ebx;
	meter->wrap_mask = UINT64_MAX >> (64 - 24 - ((eax & 0xff) ?: 20));
	meter->no_data = cli_bits("QM_CTR.UNAVAILABLE").mask | cli_bits("QM_CTR.ERROR").mask;
}

static void write_on(int dev, const struct pmcx_cpus *cpus, const struct pmcx_msr_op *ops,
		     size_t nr_ops)
{
	struct pmcx_batch *batch = cli_check_ptr(lib_batch_on(dev, cpus, ops, nr_ops, 0));

	cli_check(pmcx_batch_run(batch));
	pmcx_batch_close(batch);
}

static void find_domains(struct meter *meter, const struct pmcx_cpus *firsts)
{
	struct pmcx_cpus cpus;

	meter->domains = cli_allocated(calloc(pmcx_cpus_count(firsts), sizeof(*meter->domains)));
	pmcx_for_each_cpu(cpu, firsts) {
		cli_domain_cpus(&cpus, cpu, PMCX_DOMAIN_L3);
		meter->domains[meter->nr_domains++].cpus = cli_cpu_list(&cpus);
	}
}

/* A counter follows one RMID, so all CPUs get the same. */
static void assign_counters(struct meter *meter)
{
	const struct pmcx_msr_op threads[] = {
		set("L3_QOS_EXT_CFG.ABMC_EN", 1),
		set("PQR_ASSOC.RMID", 0),
	};
	struct pmcx_msr_op assignments[NR_COLUMNS], reads[OPS_PER_DOMAIN];
	struct pmcx_cpus cpus;

	for (size_t i = 0; i < NR_COLUMNS; i++) {
		assignments[i] = assignment(i, columns[i].types & meter->types);
		reads[2 * i] = selection(i);
		reads[2 * i + 1] = (struct pmcx_msr_op){ .msr = cli_bits("QM_CTR").msr };
	}

	cli_check(pmcx_cpus_online(&cpus));
	write_on(meter->dev, &cpus, threads, ARRAY_SIZE(threads));
	cli_one_cpu_per_domain(&cpus, PMCX_DOMAIN_L3);
	write_on(meter->dev, &cpus, assignments, NR_COLUMNS);
	meter->reads = cli_check_ptr(lib_batch_on(meter->dev, &cpus, reads, OPS_PER_DOMAIN, 0));
	find_domains(meter, &cpus);
}

/* Bytes a second, or NAN unless the counter had data both times. */
static double rate(const struct meter *meter, const struct pmcx_msr_result *before,
		   const struct pmcx_msr_result *now)
{
	if ((before->value | now->value) & meter->no_data)
		return NAN;
	return (double)((now->value - before->value) & meter->wrap_mask) * meter->unit * 1e9 /
	       (double)(now->time - before->time);
}

static void print_heading(void)
{
	printf("%9s", "MB/s at");
	for (size_t i = 0; i < NR_COLUMNS; i++)
		printf(" %11s", columns[i].title);
	printf(" %11s  L3 of CPUs\n", "total");
}

/* The last of @rates is their total. */
static void print_text(double time, const char *cpus, const double *rates)
{
	printf("%7.3f s", time);
	for (size_t i = 0; i <= NR_COLUMNS; i++) {
		if (isnan(rates[i]))
			printf(" %11s", "unavailable");
		else
			printf(" %11.1f", rates[i] / 1e6);
	}
	printf("  %s\n", cpus);
}

static void print_json(double time, const char *cpus, const double *rates)
{
	json_t *json = json_pack("{sf ss}", "time", time, "cpus", cpus);

	for (size_t i = 0; i <= NR_COLUMNS; i++)
		json_object_set_new(json, i < NR_COLUMNS ? columns[i].key : "total",
				    isnan(rates[i]) ? json_null() : json_integer(rates[i]));
	cli_json_print(stdout, json);
}

static void measure_domain(const struct meter *meter, struct domain *domain,
			   const struct pmcx_msr_result *results)
{
	const double time = (double)(int64_t)(results->time - meter->start) / 1e9;
	const bool first = !domain->last[0].time;
	double rates[NR_COLUMNS + 1] = {};

	for (size_t i = 0; i < NR_COLUMNS; i++) {
		const struct pmcx_msr_result *now = &results[2 * i + 1];

		if (columns[i].types & meter->types) {
			rates[i] = rate(meter, &domain->last[i], now);
			rates[NR_COLUMNS] += rates[i];
		} else {
			rates[i] = NAN;
		}
		domain->last[i] = *now;
	}
	if (!first)
		(meter->json ? print_json : print_text)(time, domain->cpus, rates);
}

/* The first time, it prints nothing. */
static void measure(struct meter *meter)
{
	const struct pmcx_msr_result *results = pmcx_batch_results(meter->reads);

	cli_check(pmcx_batch_run(meter->reads));
	if (!meter->start)
		meter->start = results->time;
	for (size_t i = 0; i < meter->nr_domains; i++)
		measure_domain(meter, &meter->domains[i], results + i * OPS_PER_DOMAIN);
	cli_flush(stdout);
}

static int cmd_bandwidth(int argc, char **argv)
{
	static const struct option options[] = {
		{ "interval", required_argument, NULL, 'I' },
		{ "count", required_argument, NULL, 'n' },
		{ "json", no_argument, NULL, 'j' },
		{}
	};
	char **command = cli_take_command(&argc, argv);
	uint64_t ms = 1000, count = UINT64_MAX;
	int option, status = EXIT_SUCCESS;
	static struct meter meter;
	struct cli_child child;

	while ((option = cli_option(argc, argv, "I:n:", options, help)) != -1) {
		if (option == 'j')
			meter.json = true;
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
	meter.dev = cli_check(pmcx_open(O_RDWR));
	probe(&meter);
	assign_counters(&meter);
	measure(&meter);
	if (command) {
		cli_child_start(&child);
		status = cli_child_wait(&child);
		count = 1;
		ms = 0;
	}

	if (!meter.json)
		print_heading();
	while (count--) {
		nanosleep(&(struct timespec){ ms / 1000, ms % 1000 * 1000000 }, NULL);
		measure(&meter);
	}
	return cli_release(meter.dev, PMCX_RELEASE(PMCX_LEASE_QOS), status);
}

int main(int argc, char **argv)
{
	return cli_run("bandwidth", cmd_bandwidth, argc, argv);
}
