/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Raw programming of the general core counters, alike on some CPUs, with the
 * PMU to oneself. The calls are the same on AMD, with or without PerfMonV2, and
 * on Intel.
 */
#ifndef LIBPMCX_PMC_H
#define LIBPMCX_PMC_H

#include <pmcx/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The modes that an event select counts. */
#define PMCX_PMC_USER	(1ULL << 16)
#define PMCX_PMC_KERNEL	(1ULL << 17)

#define PMCX_PMC_ALL_CPUS	(-1)

struct pmcx_pmc;

/*
 * Takes the core PMU lease for @dev, which must stay open. NULL stands for all
 * CPUs that @dev may use; one that comes online later is programmed by the next
 * start or read. The counters start out stopped.
 */
struct pmcx_pmc *pmcx_pmc_open(int dev, const struct pmcx_cpus *cpus);
/* Puts every register back, and gives the PMU back to perf. */
void pmcx_pmc_close(struct pmcx_pmc *pmc);
/* The CPUs at the opening; and those together with any that came online since. */
const struct pmcx_cpus *pmcx_pmc_cpus(const struct pmcx_pmc *pmc);
const struct pmcx_cpus *pmcx_pmc_all_cpus(const struct pmcx_pmc *pmc);

/*
 * Gives a counter its event select (PERF_CTL or PERFEVTSEL, whose enable bit is
 * the library's) and a count of 0. The counters must be stopped.
 */
int pmcx_pmc_program(struct pmcx_pmc *pmc, unsigned int counter, uint64_t select);

int pmcx_pmc_add_sized(struct pmcx_pmc *pmc, const struct pmcx_event *event, size_t size);

/*
 * Programs a free counter, and on AMD any Merge partner, with a raw or generic
 * core event. Returns the counter.
 */
static inline int pmcx_pmc_add(struct pmcx_pmc *pmc, const struct pmcx_event *event)
{
	return pmcx_pmc_add_sized(pmc, event, sizeof(*event));
}

/* Makes a stopped counter overflow after @events more, at most 2^31. Its count is 0 again. */
int pmcx_pmc_overflow_after(struct pmcx_pmc *pmc, unsigned int counter, uint32_t events);

int pmcx_pmc_start(struct pmcx_pmc *pmc);
int pmcx_pmc_stop(struct pmcx_pmc *pmc);

/*
 * Reads all counters on all CPUs; call it at least hourly while they run. It
 * fails if any CPU does, and the counts of the others are still good.
 */
int pmcx_pmc_read(struct pmcx_pmc *pmc);

/*
 * The 64-bit count at the last read, on @cpu or summed over PMCX_PMC_ALL_CPUS.
 * Returns its PMCX_COUNT_* marks, so 0 if it is whole. It fails for a CPU that
 * was offline at that read, and for a counter that is overwritten or stuck.
 */
int pmcx_pmc_count(const struct pmcx_pmc *pmc, int cpu, unsigned int counter, uint64_t *count);

int pmcx_pmc_total_sized(const struct pmcx_pmc *pmc, int cpu, unsigned int counter,
			 struct pmcx_count *count, size_t size);

/* The same with its times, and with a mark in place of each of those three failures. */
static inline int pmcx_pmc_total(const struct pmcx_pmc *pmc, int cpu, unsigned int counter,
				 struct pmcx_count *count)
{
	return pmcx_pmc_total_sized(pmc, cpu, counter, count, sizeof(*count));
}

/*
 * The overflow status of @cpu, a bit for each counter: GLOBAL_STATUS, or without
 * that the wraps that the library has seen.
 */
int pmcx_pmc_overflow_get(struct pmcx_pmc *pmc, int cpu, uint64_t *counters);
int pmcx_pmc_overflow_set(struct pmcx_pmc *pmc, int cpu, uint64_t counters);
int pmcx_pmc_overflow_clear(struct pmcx_pmc *pmc, int cpu, uint64_t counters);

#ifdef __cplusplus
}
#endif

#endif
