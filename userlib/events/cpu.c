// SPDX-License-Identifier: LGPL-2.1-or-later
/* Which CPU the names are for, and its PMUs where sysfs cannot tell. */
#include <cpuid.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

/* Bit n of @models stands for models 0xn0 to 0xnf. The ranges are perf's. */
static const struct {
	unsigned int family, models, zen, otherwise;
} generations[] = {
	{ 0x17, 0x07, 1, 2 },
	{ 0x19, 0x35, 3, 4 },
	{ 0x1a, 0xd7, 5, 6 },
};

static unsigned int zen_generation(const struct cpu *cpu)
{
	for (size_t i = 0; i < ARRAY_SIZE(generations); i++)
		if (cpu->vendor == PMCX_VENDOR_AMD && cpu->family == generations[i].family)
			return generations[i].models >> cpu->model / 16 & 1 ?
			       generations[i].zen : generations[i].otherwise;
	return 0;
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
	snprintf(cpu->id, sizeof(cpu->id), "%s-%u-%X", (char *)vendor, cpu->family, cpu->model);
}

/* perf's may end in a stepping. */
static int parse_cpuid(struct cpu *cpu, const char *cpuid)
{
	char family[4], model[3];
	int end = 0;

	if (sscanf(cpuid, "%*12[^-]-%3[0-9]-%2[0-9a-fA-F]%n-%*1[0-9a-fA-F]%n", family, model, &end,
		   &end) != 2 || cpuid[end])
		return pmcx_fail(-EINVAL, "'%s' is not VENDOR-FAMILY-MODEL, like %s", cpuid,
				 "AuthenticAMD-23-31: the family in decimal, the model in hex");
	cpu->family = strtoul(family, NULL, 10);
	cpu->model = strtoul(model, NULL, 16);
	snprintf(cpu->id, sizeof(cpu->id), "%s", cpuid);
	return 0;
}

int cpu_identify(struct cpu *cpu, const char *cpuid)
{
	*cpu = (struct cpu){ .local = !cpuid };
	if (!cpuid)
		read_cpuid(cpu);
	else if (parse_cpuid(cpu, cpuid))
		return -EINVAL;

	if (!strncasecmp(cpu->id, "AuthenticAMD-", 13) ||
	    !strncasecmp(cpu->id, "HygonGenuine-", 13))
		cpu->vendor = PMCX_VENDOR_AMD;
	else if (!strncasecmp(cpu->id, "GenuineIntel-", 13))
		cpu->vendor = PMCX_VENDOR_INTEL;
	else if (cpuid)
		return pmcx_fail(-EINVAL, "'%s' is of neither AuthenticAMD nor GenuineIntel",
				 cpuid);
	cpu->zen = zen_generation(cpu);
	return 0;
}

/* The format files of Linux's drivers, from a generation of Zen on; the latest first. */
static const struct {
	unsigned int zen;
	const char *name, *formats;
} amd_pmus[] = {
	{ 0, "cpu", "event=config:0-7,32-35 umask=config:8-15 edge=config:18 inv=config:23 "
		    "cmask=config:24-31" },
	{ 3, "amd_l3", "event=config:0-7 umask=config:8-15 coreid=config:42-44 "
		       "enallslices=config:46 enallcores=config:47 sliceid=config:48-50 "
		       "threadmask=config:56-57" },
	{ 1, "amd_l3", "event=config:0-7 umask=config:8-15 slicemask=config:48-51 "
		       "threadmask=config:56-63" },
	{ 4, "amd_df", "event=config:0-7,32-37 umask=config:8-15,24-27" },
	{ 1, "amd_df", "event=config:0-7,32-35,59-60 umask=config:8-15" },
	{ 4, "amd_umc", "event=config:0-7 rdwrmask=config:8-9" },
};

static const char intel_formats[] =
	"event=config:0-7 umask=config:8-15 edge=config:18 pc=config:19 any=config:21 "
	"inv=config:23 cmask=config:24-31 in_tx=config:32 in_tx_cp=config:33 "
	"offcore_rsp=config1:0-63 ldlat=config1:0-15 frontend=config1:0-23";

/* Fills in at most CPU_PMUS_MAX. */
unsigned int cpu_pmus(const struct cpu *cpu, struct pmu *pmus)
{
	unsigned int count = 0;

	if (cpu->vendor == PMCX_VENDOR_INTEL) {
		*pmus = (struct pmu){ "cpu", intel_formats, .type = PERF_TYPE_RAW };
		return 1;
	}
	for (size_t i = 0; i < ARRAY_SIZE(amd_pmus); i++) {
		struct pmu *pmu = &pmus[count];

		if (cpu->zen < amd_pmus[i].zen ||
		    (count && !strcmp(pmu[-1].name, amd_pmus[i].name)))
			continue;
		snprintf(pmu->name, sizeof(pmu->name), "%s", amd_pmus[i].name);
		pmu->formats = amd_pmus[i].formats;
		pmu->uncore = count;
		pmu->type = count ? PMCX_TYPE_UNKNOWN : PERF_TYPE_RAW;
		count++;
	}
	return count;
}

/* libpfm4 finds out this machine's by itself. */
const char *cpu_pfm_name(const struct cpu *cpu)
{
	static const char *const zen[] = {
		NULL, "amd64_fam17h_zen1", "amd64_fam17h_zen2", "amd64_fam19h_zen3",
		"amd64_fam19h_zen4", "amd64_fam1ah_zen5", "amd64_fam1ah_zen6",
	};
	static const struct {
		const char *name, *models;
	} intel[] = {
		{ "hsw", "\x3c\x45\x46" }, { "hsw_ep", "\x3f" },
		{ "bdw", "\x3d\x47" }, { "bdw_ep", "\x4f\x56" },
		{ "skl", "\x4e\x5e\x8e\x9e\xa5\xa6" }, { "skx", "\x55" },
		{ "icl", "\x7d\x7e\x8c\x8d\xa7" }, { "icx", "\x6a\x6c" },
		{ "spr", "\x8f\xcf" }, { "gnr", "\xad\xae" },
	};

	if (cpu->vendor == PMCX_VENDOR_AMD)
		return zen[cpu->zen];
	for (size_t i = 0; i < ARRAY_SIZE(intel); i++)
		if (cpu->family == 6 && cpu->model && strchr(intel[i].models, cpu->model))
			return intel[i].name;
	return "ix86arch";
}
