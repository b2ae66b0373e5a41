// SPDX-License-Identifier: LGPL-2.1-or-later
#include <errno.h>

#include "common/cli.h"
#include "common/domain.h"

/* An Intel package of several dies has its power registers in each. */
static const char *list_of(enum pmcx_domain domain)
{
	switch (domain) {
	case PMCX_DOMAIN_CORE:
		return "topology/core_cpus_list";
	case PMCX_DOMAIN_L3:
		return "cache/index3/shared_cpu_list";
	case PMCX_DOMAIN_PACKAGE:
		return __builtin_cpu_is("intel") ? "topology/die_cpus_list" :
						   "topology/package_cpus_list";
	default:
		return NULL;
	}
}

int cli_domain_cpus(struct pmcx_cpus *cpus, unsigned int cpu, enum pmcx_domain domain)
{
	char path[128];

	*cpus = (struct pmcx_cpus){};
	pmcx_cpus_add(cpus, cpu);
	if (!list_of(domain))
		return 0;
	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%u/%s", cpu, list_of(domain));
	if (!lib_cpus_from_file(cpus, path))
		return 0;
	return pmcx_fail(-ENOENT,
			 "cannot tell which CPUs share a register, as %s is hidden or the CPU is offline",
			 path);
}

int cli_one_cpu_per_domain(struct pmcx_cpus *cpus, enum pmcx_domain domain)
{
	struct pmcx_cpus firsts = {}, seen = {}, siblings;

	if (pmcx_cpus_count(cpus) == 1)
		return 0;
	pmcx_for_each_cpu(cpu, cpus) {
		int err;

		if (pmcx_cpus_has(&seen, cpu))
			continue;
		pmcx_cpus_add(&firsts, cpu);
		err = cli_domain_cpus(&siblings, cpu, domain);
		if (err)
			return err;
		for (size_t i = 0; i < ARRAY_SIZE(seen.bits); i++)
			seen.bits[i] |= siblings.bits[i];
	}
	*cpus = firsts;
	return 0;
}
