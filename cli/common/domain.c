// SPDX-License-Identifier: LGPL-2.1-or-later
#include "common/cli.h"
#include "common/domain.h"

static const char *const lists[] = {
	[PMCX_DOMAIN_CORE]	= "topology/core_cpus_list",
	[PMCX_DOMAIN_L3]	= "cache/index3/shared_cpu_list",
	[PMCX_DOMAIN_PACKAGE]	= "topology/package_cpus_list",
};

void cli_domain_cpus(struct pmcx_cpus *cpus, unsigned int cpu, enum pmcx_domain domain)
{
	char path[128];

	*cpus = (struct pmcx_cpus){};
	pmcx_cpus_add(cpus, cpu);
	if (!lists[domain])
		return;
	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%u/%s", cpu, lists[domain]);
	lib_cpus_from_file(cpus, path);
}

void cli_one_cpu_per_domain(struct pmcx_cpus *cpus, enum pmcx_domain domain)
{
	struct pmcx_cpus firsts = {}, seen = {}, siblings;

	pmcx_for_each_cpu(cpu, cpus) {
		if (pmcx_cpus_has(&seen, cpu))
			continue;
		pmcx_cpus_add(&firsts, cpu);
		cli_domain_cpus(&siblings, cpu, domain);
		for (size_t i = 0; i < ARRAY_SIZE(seen.bits); i++)
			seen.bits[i] |= siblings.bits[i];
	}
	*cpus = firsts;
}
