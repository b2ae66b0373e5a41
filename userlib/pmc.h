/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Shared by pmc.c, which programs the counters, and pmc_count.c, which keeps their counts. */
#ifndef LIBPMCX_PMC_INTERNAL_H
#define LIBPMCX_PMC_INTERNAL_H

#include "hotplug.h"
#include "now.h"
#include "pmu.h"

#define COUNTERS_MAX	16

/* From the highest. */
#define for_each_counter(n, bits) \
	for (int n = 31 - __builtin_clz((bits) | 1); n >= 0; n--) \
		if ((bits) >> n & 1)

/**
 * struct pmc_counter - one counter of one CPU
 * @last: what the register last held
 * @last_time: CLOCK_MONOTONIC by then
 * @last_enabled: the time_enabled of @count by then
 * @count: so far
 * @shown: @count at the last read
 */
struct pmc_counter {
	uint64_t last;
	uint64_t last_time;
	uint64_t last_enabled;
	struct pmcx_count count;
	struct pmcx_count shown;
};

/**
 * struct pmc_cpu - the counters of one CPU
 * @counters: by number
 * @wrapped: a bit for each that was seen to wrap
 * @overwritten: someone else has written here, and no read has said so yet
 * @err: how the last read failed here, or 0
 * @reason: of that
 */
struct pmc_cpu {
	struct pmc_counter counters[COUNTERS_MAX];
	uint64_t wrapped;
	bool overwritten;
	int err;
	enum pmcx_reason reason;
};

enum pmc_action { PMC_START, PMC_STOP, PMC_READ, PMC_NR_ACTIONS };

/**
 * struct pmcx_pmc - the core counters of some CPUs
 * @dev: has the lease
 * @pmu: where they are
 * @first_cpus: those at the opening
 * @cpus: those, and any that came online since
 * @in_step: those whose registers are as the next five fields say
 * @programmed: a bit for each counter that has a select
 * @merged: and for each that has the next one as its upper half
 * @selects: without the enable bit
 * @presets: the value that each counter began with
 * @running: started
 * @takes_new_cpus: no list of CPUs was given
 * @has_read: since a counter was last programmed
 * @next_probe: CLOCK_MONOTONIC from which a read looks for stuck counters again
 * @hotplug: as of the last pmc_account()
 * @batches: for @programmed on @in_step; opened on first use
 * @batch_cpus: how many CPUs they have
 * @batches_stale: @programmed or @in_step has changed since
 * @per_cpu: by the CPU's number, for all that @hotplug has
 */
struct pmcx_pmc {
	int dev;
	struct lib_pmu pmu;
	struct pmcx_cpus first_cpus;
	struct pmcx_cpus cpus;
	struct pmcx_cpus in_step;
	uint32_t programmed;
	uint32_t merged;
	uint64_t selects[COUNTERS_MAX];
	uint64_t presets[COUNTERS_MAX];
	bool running;
	bool takes_new_cpus;
	bool has_read;
	uint64_t next_probe;
	struct pmcx_hotplug *hotplug;
	struct pmcx_batch *batches[PMC_NR_ACTIONS];
	unsigned int batch_cpus;
	bool batches_stale;
	struct pmc_cpu *per_cpu;
};

/* The bits that a counter has, with its upper half if it has one. */
static inline uint64_t pmc_mask(const struct pmcx_pmc *pmc, int counter)
{
	return pmc->merged >> counter & 1 ? UINT64_MAX : pmc->pmu.mask;
}

/* pmc.c */
int pmc_prepare(struct pmcx_pmc *pmc, enum pmc_action action);
void pmc_overwritten(struct pmcx_pmc *pmc, int cpu);
void pmc_bring_in_step(struct pmcx_pmc *pmc);
void pmc_probe(struct pmcx_pmc *pmc, uint32_t counters);

/* pmc_count.c */
int pmc_account(struct pmcx_pmc *pmc);

#endif
