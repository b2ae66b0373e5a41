/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Registers as arguments and in output. */
#ifndef CLI_REGISTER_H
#define CLI_REGISTER_H

#include <pmcx.h>
#include <stdio.h>

#include "common/json.h"

#define CLI_BITS_NAME_MAX	(2 * PMCX_REGISTER_NAME_MAX)

/* For a value with PMCX_VALUE_NO_LEASE. */
#define CLI_NO_LEASE \
	"perf reloads the core counters, so one has a total only where pmcx write has programmed it; to count an event, use -e of pmcx stat or export"

/* Takes REGISTER[.FIELD]; anything else is a misuse that suggests a name. */
struct pmcx_bits cli_bits(const char *text);

/* Writes the catalogue's spelling of @bits, and returns @name. */
const char *cli_bits_name(const struct pmcx_bits *bits, char name[CLI_BITS_NAME_MAX]);

static inline uint64_t cli_bits_get(const struct pmcx_bits *bits, uint64_t value)
{
	return (value & bits->mask) >> bits->shift;
}

/* Whether @bits has all of a counter. */
bool cli_bits_count(const struct pmcx_bits *bits);

/* An address that the catalogue lacks has no fields. */
const struct pmcx_field *cli_fields(uint32_t msr);

#define cli_for_each_field(field, msr) \
	for (const struct pmcx_field *(field) = cli_fields(msr); (field)->name; (field)++)

/* Prints " NAME=VALUE" for each field that is not 0. */
void cli_print_fields(FILE *file, uint32_t msr, uint64_t value);

/* All fields but the hidden ones, in hex. */
json_t *cli_json_fields(uint32_t msr, uint64_t value);

/* The online CPUs, without those that a job's descriptor has given up for @msr. */
void cli_usable_cpus(int dev, uint32_t msr, struct pmcx_cpus *cpus);

/* Drops the CPUs that @others lacks. Returns whether any is left. */
bool cli_cpus_keep(struct pmcx_cpus *cpus, const struct pmcx_cpus *others);

/* A list like "0,2-5", for free(). */
char *cli_cpu_list(const struct pmcx_cpus *cpus);

#endif
