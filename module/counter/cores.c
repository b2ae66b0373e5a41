// SPDX-License-Identifier: GPL-2.0
/* Which core PMUs perf has. It takes no event for a type of core until one is online. */
#include "core/compat.h"
#include "core/cpuinfo.h"
#include "counter/cores.h"
#include "counter/event.h"

bool pmcx_hybrid __ro_after_init;

/* Guards changes of the three below. */
static DEFINE_MUTEX(pmcx_cores_lock);
static u32 core_pmus[4];
static unsigned int nr_core_pmus;
static DEFINE_PER_CPU(u32, cpu_pmu);

u32 pmcx_core_pmu(unsigned int n)
{
	return READ_ONCE(core_pmus[n]);
}

u32 pmcx_core_pmu_of(unsigned int cpu)
{
	return pmcx_hybrid ? READ_ONCE(per_cpu(cpu_pmu, cpu)) : core_pmus[0];
}

bool pmcx_is_core_pmu(u32 type)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(core_pmus); i++)
		if (type && pmcx_core_pmu(i) == type)
			return true;
	return false;
}

/* Returns the PMU's capabilities; 0 if perf has none, as when it found the counters broken. */
static int find_pmu(unsigned int cpu)
{
	static const struct pmcx_event cycles = { .exclude = PMCX_EXCLUDE_GUEST };
	struct perf_event *trial = pmcx_event_try(&cycles, cpu);
	const struct pmu *pmu;

	if (IS_ERR(trial))
		return trial == ERR_PTR(-ENOMEM) ? -ENOMEM : 0;
	pmu = trial->pmu;
	perf_event_release_kernel(trial);

	if (!pmcx_is_core_pmu(pmu->type) && nr_core_pmus < ARRAY_SIZE(core_pmus))
		WRITE_ONCE(core_pmus[nr_core_pmus++], pmu->type);
	WRITE_ONCE(per_cpu(cpu_pmu, cpu), pmu->type);
	return pmu->capabilities;
}

int pmcx_cores_update(void)
{
	unsigned int cpu;
	int ret = 0;

	if (!pmcx_hybrid)
		return nr_core_pmus;

	mutex_lock(&pmcx_cores_lock);
	for_each_online_cpu(cpu)
		if (ret >= 0 && !per_cpu(cpu_pmu, cpu))
			ret = find_pmu(cpu);
	if (ret >= 0)
		ret = nr_core_pmus;
	mutex_unlock(&pmcx_cores_lock);
	return ret;
}

int __init pmcx_cores_init(void)
{
	const int capabilities = pmcx_cpuinfo.counters ? find_pmu(cpumask_first(cpu_online_mask)) : 0;

	if (capabilities < 0)
		return capabilities;
	pmcx_hybrid = capabilities & PERF_PMU_CAP_EXTENDED_HW_TYPE;
	pmcx_cpuinfo_set_pmu(nr_core_pmus);
	return 0;
}
