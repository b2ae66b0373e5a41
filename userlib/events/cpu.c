// SPDX-License-Identifier: LGPL-2.1-or-later
/* Which CPU the names are for, and its PMUs where sysfs cannot tell. */
#include <cpuid.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

struct intel_model {
	uint8_t family, model;
	uint16_t steppings;		/* a bit for each */
	char tables[CORE_TYPES + 1];	/* in the order of core_types[] */
};

#include "intel-models.h"

#define ANY_STEPPING	0xffff

const char core_types[CORE_TYPES][WORD_MAX] = { "cpu_core", "cpu_atom", "cpu_lowpower" };
const struct cpu every_zen = { .vendor = PMCX_VENDOR_AMD, .tables = "123456" };
const struct cpu every_intel = { .vendor = PMCX_VENDOR_INTEL, .tables = INTEL_ALL_TABLES };

_Static_assert(sizeof(INTEL_ALL_TABLES) <= TABLES_MAX + 1, "too many tables for struct cpu");

static void find_intel_tables(struct cpu *cpu)
{
	char *end = cpu->tables;

	for (size_t i = 0; i < ARRAY_SIZE(intel_models); i++) {
		const struct intel_model *known = &intel_models[i];

		if (cpu->family != known->family || cpu->model != known->model ||
		    !(cpu->steppings & known->steppings))
			continue;
		end = stpcpy(end, known->tables);
		cpu->hybrid = known->tables[1];
		if (cpu->local && known->steppings != ANY_STEPPING)
			sprintf(strchr(cpu->id, '\0'), "-%X", ffs(cpu->steppings) - 1);
	}
}

static void read_cpuid(struct cpu *cpu)
{
	unsigned int eax, ebx, ecx, edx, vendor[4] = {};

	__cpuid(0, eax, vendor[0], vendor[2], vendor[1]);
	__cpuid(1, eax, ebx, ecx, edx);
	cpu->family = eax >> 8 & 0xf;
	if (cpu->family == 0xf)
		cpu->family += eax >> 20 & 0xff;
	cpu->model = (eax >> 4 & 0xf) | (eax >> 12 & 0xf0);
	cpu->steppings = 1U << (eax & 0xf);
	snprintf(cpu->id, sizeof(cpu->id), "%s-%u-%X", (char *)vendor, cpu->family, cpu->model);
}

/* perf's may end in a stepping. */
static int parse_cpuid(struct cpu *cpu, const char *cpuid)
{
	char family[4], model[3], stepping[2] = "";
	int end = 0;

	if (sscanf(cpuid, "%*12[^-]-%3[0-9]-%2[0-9a-fA-F]%n-%1[0-9a-fA-F]%n", family, model, &end,
		   stepping, &end) < 2 || cpuid[end])
		return pmcx_fail(-EINVAL, "'%s' is not VENDOR-FAMILY-MODEL, like %s", cpuid,
				 "AuthenticAMD-23-31: the family in decimal, the model in hex");
	cpu->family = strtoul(family, NULL, 10);
	cpu->model = strtoul(model, NULL, 16);
	cpu->steppings = *stepping ? 1U << strtoul(stepping, NULL, 16) : ANY_STEPPING;
	snprintf(cpu->id, sizeof(cpu->id), "%s", cpuid);
	return 0;
}

int cpu_identify(struct cpu *cpu, const char *cpuid)
{
	*cpu = (struct cpu){ .local = !cpuid, .tables = "0" };
	if (!cpuid)
		read_cpuid(cpu);
	else if (parse_cpuid(cpu, cpuid))
		return -EINVAL;

	if (!strncasecmp(cpu->id, "AuthenticAMD-", 13) ||
	    !strncasecmp(cpu->id, "HygonGenuine-", 13)) {
		cpu->vendor = PMCX_VENDOR_AMD;
		cpu->tables[0] = lib_amd_kind(cpu->family, cpu->model);
	} else if (!strncasecmp(cpu->id, "GenuineIntel-", 13)) {
		cpu->vendor = PMCX_VENDOR_INTEL;
		find_intel_tables(cpu);
	} else if (cpuid) {
		return pmcx_fail(-EINVAL, "'%s' is not of %s", cpuid,
				 "AuthenticAMD, HygonGenuine or GenuineIntel");
	}
	return 0;
}

/* The one type of core that a PMU of a hybrid CPU counts on, or else all of @cpu. */
struct cpu cpu_of_pmu(const struct cpu *cpu, const char *pmu)
{
	struct cpu core = *cpu;

	for (size_t i = 0; cpu->hybrid && i < CORE_TYPES; i++) {
		if (!strcmp(pmu, core_types[i])) {
			core.tables[0] = cpu->tables[i];
			core.tables[1] = '\0';
		}
	}
	return core;
}

#define INTEL_FORMATS								\
	"event=config:0-7 edge=config:18 pc=config:19 inv=config:23 cmask=config:24-31 "	\
	"in_tx=config:32 in_tx_cp=config:33 offcore_rsp=config1:0-63 ldlat=config1:0-15 "	\
	"frontend=config1:0-23 "

/* The format files of Linux's drivers. A CPU has the first of each name that has its table. */
static const struct {
	enum pmcx_vendor vendor;
	const char *tables, *name, *formats;
} known_pmus[] = {
	{ PMCX_VENDOR_AMD, "0H123456", "cpu",
	  "event=config:0-7,32-35 umask=config:8-15 edge=config:18 inv=config:23 "
	  "cmask=config:24-31" },
	{ PMCX_VENDOR_AMD, "3456", "amd_l3",
	  "event=config:0-7 umask=config:8-15 coreid=config:42-44 enallslices=config:46 "
	  "enallcores=config:47 sliceid=config:48-50 threadmask=config:56-57" },
	{ PMCX_VENDOR_AMD, "H12", "amd_l3",
	  "event=config:0-7 umask=config:8-15 slicemask=config:48-51 threadmask=config:56-63" },
	{ PMCX_VENDOR_AMD, "456", "amd_df", "event=config:0-7,32-37 umask=config:8-15,24-27" },
	{ PMCX_VENDOR_AMD, "H123", "amd_df", "event=config:0-7,32-35,59-60 umask=config:8-15" },
	{ PMCX_VENDOR_AMD, "456", "amd_umc", "event=config:0-7 rdwrmask=config:8-9" },
	{ PMCX_VENDOR_INTEL, "0" INTEL_WITH_ANY, "cpu",
	  INTEL_FORMATS "umask=config:8-15 any=config:21" },
	{ PMCX_VENDOR_INTEL, INTEL_WITH_UMASK2, "cpu",
	  INTEL_FORMATS "umask=config:8-15,40-47 eq=config:36" },
	{ PMCX_VENDOR_INTEL, INTEL_ALL_TABLES, "cpu", INTEL_FORMATS "umask=config:8-15" },
	{ PMCX_VENDOR_INTEL, INTEL_WITH_IMC, "uncore_imc",
	  "event=config:0-7 umask=config:8-15 edge=config:18 inv=config:23 thresh=config:24-31" },
	{ PMCX_VENDOR_INTEL, INTEL_WITH_FREE_IMC, "uncore_imc_free_running",
	  "event=config:0-7 umask=config:8-15" },
};

static const char *formats_of(const struct cpu *cpu, char table, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_pmus); i++)
		if (known_pmus[i].vendor == cpu->vendor && strchr(known_pmus[i].tables, table) &&
		    !strcmp(known_pmus[i].name, name))
			return known_pmus[i].formats;
	return NULL;
}

/* The first, a core's, has the raw type. */
static void describe_pmu(struct pmu *pmus, unsigned int index, const char *name,
			 const char *formats)
{
	struct pmu *pmu = &pmus[index];

	snprintf(pmu->name, sizeof(pmu->name), "%s", name);
	pmu->formats = formats;
	pmu->uncore = !pmu_is_core(pmu);
	pmu->type = index ? PMCX_TYPE_UNKNOWN : PERF_TYPE_RAW;
}

static int compare_pmus(const void *a, const void *b)
{
	return strcmp(((const struct pmu *)a)->name, ((const struct pmu *)b)->name);
}

/* Fills in at most CPU_PMUS_MAX, in the order of sysfs. */
unsigned int cpu_pmus(const struct cpu *cpu, struct pmu *pmus)
{
	unsigned int count = 0;

	for (; cpu->hybrid && cpu->tables[count]; count++)
		describe_pmu(pmus, count, core_types[count],
			     formats_of(cpu, cpu->tables[count], "cpu"));
	for (size_t i = 0; i < ARRAY_SIZE(known_pmus); i++) {
		const char *name = known_pmus[i].name, *formats = known_pmus[i].formats;

		if (formats == formats_of(cpu, cpu->tables[0], name) &&
		    !(cpu->hybrid && !strcmp(name, "cpu")))
			describe_pmu(pmus, count++, name, formats);
	}
	qsort(pmus, count, sizeof(*pmus), compare_pmus);
	return count;
}
