/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Which CPUs share one instance of a register. */
#ifndef CLI_DOMAIN_H
#define CLI_DOMAIN_H

#include <pmcx.h>

/* Those that share @domain with @cpu. Fails as the library does if sysfs does not say. */
int cli_domain_cpus(struct pmcx_cpus *cpus, unsigned int cpu, enum pmcx_domain domain);

/* Keeps only the first of @cpus in each core, L3 domain or package. Fails likewise. */
int cli_one_cpu_per_domain(struct pmcx_cpus *cpus, enum pmcx_domain domain);

#endif
