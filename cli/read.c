// SPDX-License-Identifier: LGPL-2.1-or-later
/* pmcx read: registers, decoded. */
#include <fcntl.h>
#include <inttypes.h>

#include "commands.h"
#include "common/cli.h"

static const char help[] =
	"Usage: pmcx read [-C CPUS] [--hex | --json] REGISTER[.FIELD]...\n"
	"Read registers and decode their fields. REGISTER is a name from \"pmcx list\" or\n"
	"an address; FIELD is a name, a bit, or HIGH:LOW.\n"
	"\n"
	"  -C, --cpu CPUS  a list like 0,2-5; by default all\n"
	"      --hex       the bare value, on a line for each register and CPU\n"
	"      --json      an object on a line for each register and CPU\n";

/* The value of @bits on each CPU that could be read. */
struct reading {
	struct pmcx_bits bits;
	char name[CLI_BITS_NAME_MAX];
	struct pmcx_cpus cpus;
	uint64_t values[PMCX_MAX_CPUS];
};

static void print_hex(const struct reading *reading)
{
	pmcx_for_each_cpu(cpu, &reading->cpus)
		printf("0x%" PRIx64 "\n", reading->values[cpu]);
}

static void print_json(const struct reading *reading)
{
	const struct pmcx_bits *bits = &reading->bits;

	pmcx_for_each_cpu(cpu, &reading->cpus) {
		const uint64_t value = reading->values[cpu];

		cli_json_print(stdout, json_pack("{ss so si so so*}",
						 "register", reading->name,
						 "msr", cli_json_hex(bits->msr),
						 "cpu", cpu,
						 "value", cli_json_hex(value),
						 "fields", bits->mask == UINT64_MAX ?
							cli_json_fields(bits->msr, value) : NULL));
	}
}

static void print_number(uint64_t value)
{
	if (value > 9)
		printf("%#" PRIx64 " (%" PRIu64 ")\n", value, value);
	else
		printf("%" PRIu64 "\n", value);
}

static void print_fields(uint32_t msr, uint64_t value)
{
	uint64_t unnamed = value;

	cli_for_each_field(field, msr) {
		char bits[sizeof("255:255")];

		sprintf(bits, field->high == field->low ? "%u" : "%u:%u", field->high, field->low);
		printf("    %5s  %-20s ", bits, field->name);
		if (field->kind == PMCX_FIELD_HIDDEN)
			puts("hidden");
		else
			print_number(pmcx_field_get(field, value));
		unnamed &= ~pmcx_field_mask(field);
	}
	if (unnamed && cli_fields(msr)->name)
		printf("    %5s  %-20s %#" PRIx64 "\n", "", "(other bits)", unnamed);
}

/* Prints once for @first and the CPUs that @next leads to, and adds them to @shown. */
static void print_alike(const struct reading *reading, int first, const int *next,
			struct pmcx_cpus *shown)
{
	const uint64_t value = reading->values[first];
	struct pmcx_cpus alike = {};
	char *list;

	for (int cpu = first; cpu >= 0; cpu = next[cpu]) {
		pmcx_cpus_add(&alike, cpu);
		pmcx_cpus_add(shown, cpu);
	}
	list = cli_cpu_list(&alike);
	printf("  CPU %s: ", list);
	free(list);

	if (reading->bits.mask != UINT64_MAX) {
		print_number(value);
		return;
	}
	printf("0x%016" PRIx64 "\n", value);
	print_fields(reading->bits.msr, value);
}

static int compare_cpus(const void *left, const void *right, void *data)
{
	const int a = *(const int *)left, b = *(const int *)right;
	const uint64_t *values = data;

	return (values[a] > values[b]) - (values[a] < values[b]) ?: a - b;
}

/* Sets next[cpu] to the next CPU that has the same value, or -1. */
static void link_alike(const struct reading *reading, int *next)
{
	const uint64_t *values = reading->values;
	static int sorted[PMCX_MAX_CPUS];
	size_t count = 0;

	pmcx_for_each_cpu(cpu, &reading->cpus) {
		sorted[count++] = cpu;
		next[cpu] = -1;
	}
	qsort_r(sorted, count, sizeof(*sorted), compare_cpus, (void *)values);
	for (size_t i = 1; i < count; i++)
		if (values[sorted[i - 1]] == values[sorted[i]])
			next[sorted[i - 1]] = sorted[i];
}

static void print_text(const struct reading *reading)
{
	const struct pmcx_register *reg = pmcx_register_find(reading->bits.msr);
	static int next[PMCX_MAX_CPUS];
	struct pmcx_cpus shown = {};

	if (reg)
		printf("%s (%#x): %s\n", reading->name, reading->bits.msr, reg->summary);
	else
		puts(reading->name);
	link_alike(reading, next);
	pmcx_for_each_cpu(cpu, &reading->cpus)
		if (!pmcx_cpus_has(&shown, cpu))
			print_alike(reading, cpu, next, &shown);
}

/* A CPU that fails does not keep the others from being shown. */
static bool take(struct reading *reading, int dev, const struct pmcx_cpus *cpus)
{
	bool complete = cli_read_cpus(dev, reading->bits.msr, cpus, reading->values,
				      &reading->cpus);

	pmcx_for_each_cpu(cpu, &reading->cpus)
		reading->values[cpu] = cli_bits_get(&reading->bits, reading->values[cpu]);
	return complete;
}

static struct pmcx_bits readable_bits(const char *text)
{
	const struct pmcx_bits bits = cli_bits(text);
	const struct pmcx_register *reg = pmcx_register_find(bits.msr);

	if (reg && !(bits.mask & ~pmcx_register_bits(reg, PMCX_FIELD_HIDDEN)))
		cli_die("%s is hidden, because it is an address of the kernel's", text);
	return bits;
}

int cmd_read(int argc, char **argv)
{
	static const struct option options[] = {
		{ "cpu", required_argument, NULL, 'C' },
		{ "hex", no_argument, NULL, 'x' },
		{ "json", no_argument, NULL, 'j' },
		{}
	};
	void (*print)(const struct reading *reading) = print_text;
	int status = EXIT_SUCCESS, option, dev;
	static struct reading reading;
	const char *list = NULL;
	struct pmcx_cpus cpus;

	while ((option = cli_option(argc, argv, "C:", options, help)) != -1) {
		if (option == 'C')
			list = optarg;
		else
			print = option == 'x' ? print_hex : print_json;
	}
	if (optind == argc)
		cli_misuse("name a register; see: pmcx list");
	if (list)
		cli_cpus(&cpus, list);
	for (int i = optind; i < argc; i++)
		readable_bits(argv[i]);

	dev = cli_check(cli_open(O_RDONLY));
	for (int i = optind; i < argc; i++) {
		reading.bits = readable_bits(argv[i]);
		cli_bits_name(&reading.bits, reading.name);
		if (!list)
			cli_usable_cpus(dev, reading.bits.msr, &cpus);
		if (!take(&reading, dev, &cpus))
			status = EXIT_FAILURE;
		if (pmcx_cpus_count(&reading.cpus))
			print(&reading);
	}
	return status;
}
