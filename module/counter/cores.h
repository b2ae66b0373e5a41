/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_CORES_H
#define PMCX_CORES_H

#include <linux/types.h>

/* Where a generic event's config names one PMU of a hybrid CPU. */
#define PMCX_CONFIG_PMU_SHIFT	32

/* Each type of core has a PMU of its own. */
extern bool pmcx_hybrid;

/* Finds the PMUs of CPUs that have come online. The list only grows; returns its length. */
int pmcx_cores_update(void);

/* Each returns a PMU's number: of the @n-th in the list, and of @cpu's, or 0 if unknown. */
u32 pmcx_core_pmu(unsigned int n);
u32 pmcx_core_pmu_of(unsigned int cpu);

bool pmcx_is_core_pmu(u32 type);

int pmcx_cores_init(void);

#endif
