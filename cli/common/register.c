// SPDX-License-Identifier: LGPL-2.1-or-later
#include <inttypes.h>
#include <string.h>

#include "common/cli.h"
#include "common/job.h"
#include "common/register.h"

struct pmcx_bits cli_bits(const char *text)
{
	struct pmcx_bits bits;

	if (pmcx_bits_parse(text, &bits))
		cli_misuse("%s", pmcx_error());
	return bits;
}

const char *cli_bits_name(const struct pmcx_bits *bits, char name[CLI_BITS_NAME_MAX])
{
	const unsigned int high = 63 - __builtin_clzll(bits->mask);
	char *end = name + strlen(pmcx_register_name(bits->msr, name));

	if (bits->field)
		snprintf(end, PMCX_REGISTER_NAME_MAX, ".%s", bits->field->name);
	else if (high == bits->shift)
		sprintf(end, ".%u", high);
	else if (bits->mask != UINT64_MAX)
		sprintf(end, ".%u:%u", high, bits->shift);
	return name;
}

bool cli_bits_count(const struct pmcx_bits *bits)
{
	const struct pmcx_register *reg = pmcx_register_find(bits->msr);
	const uint64_t counter = reg ? pmcx_register_bits(reg, PMCX_FIELD_COUNTER) : 0;

	return counter && !(counter & ~bits->mask);
}

const struct pmcx_field *cli_fields(uint32_t msr)
{
	static const struct pmcx_field none;
	const struct pmcx_register *reg = pmcx_register_find(msr);

	return reg ? reg->fields : &none;
}

void cli_print_fields(FILE *file, uint32_t msr, uint64_t value)
{
	cli_for_each_field(field, msr) {
		const uint64_t part = pmcx_field_get(field, value);

		if (part && field->kind != PMCX_FIELD_HIDDEN)
			fprintf(file, part > 9 ? " %s=%#" PRIx64 : " %s=%" PRIu64, field->name,
				part);
	}
}

void cli_usable_cpus(int dev, uint32_t msr, struct pmcx_cpus *cpus)
{
	cli_check(pmcx_cpus_online(cpus));
	if (cli_in_job())
		lib_drop_narrowed_cpus(dev, msr, cpus);
}

bool cli_cpus_keep(struct pmcx_cpus *cpus, const struct pmcx_cpus *others)
{
	for (size_t i = 0; i < ARRAY_SIZE(cpus->bits); i++)
		cpus->bits[i] &= others->bits[i];
	return pmcx_cpus_count(cpus);
}

char *cli_cpu_list(const struct pmcx_cpus *cpus)
{
	char *list = cli_allocated(calloc(pmcx_cpus_count(cpus) + 1, sizeof("8191")));
	char *end = list;

	pmcx_for_each_cpu(cpu, cpus) {
		if (!pmcx_cpus_has(cpus, cpu - 1))
			end += sprintf(end, end == list ? "%d" : ",%d", cpu);
		else if (!pmcx_cpus_has(cpus, cpu + 1))
			end += sprintf(end, "-%d", cpu);
	}
	return list;
}
