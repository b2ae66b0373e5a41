// SPDX-License-Identifier: LGPL-2.1-or-later
/* Raw programming of the core counters, through batches. */
#include <stdlib.h>

#include "pmu.h"

#define COUNTERS_MAX	16
#define OPS_MAX		(COUNTERS_MAX + 2)	/* of one CPU, in any batch */

#define for_each_counter(n, bits) \
	for (int n = COUNTERS_MAX - 1; n >= 0; n--) \
		if ((bits) >> n & 1)

/* One CPU's counters: what each last held, its count, and its wraps. */
struct tally {
	uint64_t last[COUNTERS_MAX];
	uint64_t count[COUNTERS_MAX];
	uint64_t wrapped;
};

enum action { START, STOP, READ, NR_ACTIONS };

/**
 * struct pmcx_pmc - the core counters of some CPUs
 * @dev: has the lease
 * @pmu: where they are
 * @cpus: which
 * @nr_cpus: how many
 * @programmed: a bit for each counter that has a select
 * @merged: and for each that has the next one as its upper half
 * @running: started
 * @batches: for the counters of @programmed; opened on first use
 * @tallies: for each of @cpus, in order
 */
struct pmcx_pmc {
	int dev;
	struct lib_pmu pmu;
	struct pmcx_cpus cpus;
	unsigned int nr_cpus;
	uint32_t programmed;
	uint32_t merged;
	bool running;
	struct pmcx_batch *batches[NR_ACTIONS];
	struct tally tallies[];
};

/* What each CPU is to do. */
struct script {
	unsigned int nr_ops;
	struct pmcx_msr_op ops[OPS_MAX];
};

static void add_op(struct script *script, uint32_t msr, uint64_t mask, uint64_t value)
{
	script->ops[script->nr_ops++] = (struct pmcx_msr_op){ msr, 0, mask, value & mask };
}

static struct pmcx_batch *open_script(const struct pmcx_pmc *pmc, const struct script *script)
{
	return lib_batch_on(pmc->dev, &pmc->cpus, script->ops, script->nr_ops, 0);
}

static int run_script(const struct pmcx_pmc *pmc, const struct script *script)
{
	struct pmcx_batch *batch = open_script(pmc, script);
	const int err = batch ? pmcx_batch_run(batch) : -errno;

	pmcx_batch_close(batch);
	return err;
}

/* From the highest counter, so that an upper half is on before its lower one. */
static void write_script(const struct pmcx_pmc *pmc, enum action action, struct script *script)
{
	const struct lib_pmu *pmu = &pmc->pmu;
	const uint64_t on = action == START ? UINT64_MAX : 0;

	if (action != READ && pmu->control) {
		add_op(script, pmu->control, pmc->programmed, on);
		return;
	}
	for_each_counter(n, pmc->programmed) {
		if (action == READ)
			add_op(script, pmu->counter + n * pmu->stride, 0, 0);
		else
			add_op(script, pmu->select + n * pmu->stride, SELECT_ENABLE, on);
	}
}

static int prepare(struct pmcx_pmc *pmc, enum action action)
{
	if (!pmc->programmed)
		return pmcx_fail(-EINVAL, "no counter is programmed");
	if (!pmc->batches[action]) {
		struct script script = {};

		write_script(pmc, action, &script);
		pmc->batches[action] = open_script(pmc, &script);
	}
	return pmc->batches[action] ? 0 : -errno;
}

static int act(struct pmcx_pmc *pmc, enum action action)
{
	return prepare(pmc, action) ?: pmcx_batch_run(pmc->batches[action]);
}

static void close_batches(struct pmcx_pmc *pmc)
{
	for (int action = 0; action < NR_ACTIONS; action++) {
		pmcx_batch_close(pmc->batches[action]);
		pmc->batches[action] = NULL;
	}
}

struct pmcx_pmc *pmcx_pmc_open(int dev, const struct pmcx_cpus *cpus)
{
	struct script script = {};
	struct pmcx_cpus usable;
	struct pmcx_pmc *pmc;
	struct lib_pmu pmu;
	int err;

	if (cpus && !pmcx_cpus_count(cpus))
		return lib_null(pmcx_fail(-EINVAL, "no CPU is given"));
	err = lib_pmu_find(dev, &pmu) ?: cpus ? 0 : pmcx_cpus_online(&usable);
	if (err)
		return lib_null(err);
	if (!cpus)
		lib_drop_narrowed_cpus(dev, pmu.select, &usable);
	cpus = cpus ?: &usable;
	lib_pmu_choose_counters(dev, pmcx_cpus_next(cpus, -1), &pmu);

	pmc = calloc(1, sizeof(*pmc) + pmcx_cpus_count(cpus) * sizeof(pmc->tallies[0]));
	if (!pmc)
		return lib_null(lib_refused(-ENOMEM, NULL));
	pmc->dev = dev;
	pmc->pmu = pmu;
	pmc->cpus = *cpus;
	pmc->nr_cpus = pmcx_cpus_count(cpus);

	add_op(&script, pmu.select, SELECT_ENABLE, 0);
	err = run_script(pmc, &script);
	if (!err)
		return pmc;
	free(pmc);
	return lib_null(err);
}

void pmcx_pmc_close(struct pmcx_pmc *pmc)
{
	if (!pmc)
		return;
	close_batches(pmc);
	pmcx_msr_release(pmc->dev, PMCX_RELEASE(PMCX_LEASE_PMU));
	free(pmc);
}

const struct pmcx_cpus *pmcx_pmc_cpus(const struct pmcx_pmc *pmc)
{
	return &pmc->cpus;
}

static int check_counter(const struct pmcx_pmc *pmc, unsigned int counter)
{
	if (counter >= pmc->pmu.info.counters || counter >= COUNTERS_MAX)
		return pmcx_fail(-EINVAL, "there is no counter %u: this CPU has %u", counter,
				 pmc->pmu.info.counters);
	return pmc->running ? pmcx_fail(-EBUSY, "the counters are running; stop them first") : 0;
}

/* Runs @script, and then gives the counter @value and a count of 0. */
static int preset(struct pmcx_pmc *pmc, unsigned int counter, uint64_t value, struct script *script)
{
	const struct lib_pmu *pmu = &pmc->pmu;
	int err;

	add_op(script, pmu->counter + counter * pmu->stride, pmu->mask, value);
	err = run_script(pmc, script);
	for (unsigned int i = 0; !err && i < pmc->nr_cpus; i++) {
		pmc->tallies[i].last[counter] = value & pmu->mask;
		pmc->tallies[i].count[counter] = 0;
	}
	return err;
}

int pmcx_pmc_program(struct pmcx_pmc *pmc, unsigned int counter, uint64_t select)
{
	const struct lib_pmu *pmu = &pmc->pmu;
	const bool upper_half = counter % 2 && (select | SELECT_ENABLE) == SELECT_MERGE;
	struct script script = {};
	int err = check_counter(pmc, counter);

	if (err)
		return err;
	if (pmu->control)
		add_op(&script, pmu->control, 1U << counter, 0);
	add_op(&script, pmu->select + counter * pmu->stride, UINT64_MAX,
	       pmu->control ? select | SELECT_ENABLE : select & ~SELECT_ENABLE);
	err = preset(pmc, counter, upper_half ? 0 : pmu->origin, &script);
	if (err)
		return err;

	close_batches(pmc);
	pmc->programmed |= 1U << counter;
	if (counter % 2)
		pmc->merged = (pmc->merged & ~(1U << (counter - 1))) | upper_half << (counter - 1);
	return 0;
}

int pmcx_pmc_add(struct pmcx_pmc *pmc, const struct pmcx_event *event)
{
	unsigned int counter, width;
	uint64_t select;
	int err = lib_pmu_encode(&pmc->pmu, event, &select);

	if (err)
		return err;
	width = lib_pmu_needs_merge(&pmc->pmu, select) ? 2 : 1;
	for (counter = 0; pmc->programmed >> counter & ((1U << width) - 1);)
		counter += width;
	if (counter + width > pmc->pmu.info.counters) {
		lib_refuse(-EBUSY, PMCX_REASON_NO_COUNTER);
		return lib_reword(-EBUSY,
				  "no free counter among this CPU's %u; ask for fewer events",
				  pmc->pmu.info.counters);
	}
	err = pmcx_pmc_program(pmc, counter, select);
	if (!err && width == 2)
		err = pmcx_pmc_program(pmc, counter + 1, SELECT_MERGE);
	return err ?: (int)counter;
}

int pmcx_pmc_overflow_after(struct pmcx_pmc *pmc, unsigned int counter, uint32_t events)
{
	struct script script = {};

	if (!events || events > 1U << 31)
		return pmcx_fail(-EINVAL, "a counter can overflow after 1 to 2^31 events");
	return check_counter(pmc, counter) ?: preset(pmc, counter, -(uint64_t)events, &script);
}

int pmcx_pmc_start(struct pmcx_pmc *pmc)
{
	/* Otherwise the counters would count the making of the batch that stops them. */
	const int err = prepare(pmc, STOP) ?: act(pmc, START);

	pmc->running |= !err;
	return err;
}

int pmcx_pmc_stop(struct pmcx_pmc *pmc)
{
	const int err = act(pmc, STOP);

	pmc->running &= !!err;
	return err;
}

int pmcx_pmc_read(struct pmcx_pmc *pmc)
{
	const int err = act(pmc, READ);
	const struct pmcx_msr_result *result;

	if (!pmc->batches[READ])
		return err;
	result = pmcx_batch_results(pmc->batches[READ]);
	for (struct tally *tally = pmc->tallies; tally < pmc->tallies + pmc->nr_cpus; tally++) {
		for_each_counter(n, pmc->programmed) {
			const uint64_t mask = pmc->merged >> n & 1 ? UINT64_MAX : pmc->pmu.mask;
			const uint64_t now = result->value & mask;

			if (result->time && !result->reason) {
				tally->count[n] += (now - tally->last[n]) & mask;
				tally->wrapped |= (uint64_t)(now < tally->last[n]) << n;
				tally->last[n] = now;
			}
			result++;
		}
	}
	return err;
}

/* The place of @cpu among the CPUs, or an error. */
static int rank_of(const struct pmcx_pmc *pmc, int cpu)
{
	int rank = 0;

	if (cpu < 0 || !pmcx_cpus_has(&pmc->cpus, cpu))
		return pmcx_fail(-EINVAL, "CPU %d is not one of those that were programmed", cpu);
	for (int word = 0; word < cpu / 64; word++)
		rank += __builtin_popcountll(pmc->cpus.bits[word]);
	return rank + __builtin_popcountll(pmc->cpus.bits[cpu / 64] & ((1ULL << cpu % 64) - 1));
}

int pmcx_pmc_count(const struct pmcx_pmc *pmc, int cpu, unsigned int counter, uint64_t *count)
{
	const bool all = cpu == PMCX_PMC_ALL_CPUS;
	const int first = all ? 0 : rank_of(pmc, cpu);
	const size_t per_cpu = __builtin_popcount(pmc->programmed);
	uint64_t sum = 0;

	if (first < 0)
		return first;
	if (counter >= COUNTERS_MAX || !(pmc->programmed >> counter & 1))
		return pmcx_fail(-EINVAL, "counter %u is not programmed", counter);
	if (!pmc->batches[READ])
		return pmcx_fail(-ENODATA, "the counters have not been read");

	for (size_t rank = first; rank < (all ? pmc->nr_cpus : first + 1U); rank++) {
		const size_t above = __builtin_popcount(pmc->programmed >> (counter + 1));
		const int err = pmcx_batch_status(pmc->batches[READ], rank * per_cpu + above);

		if (err)
			return err;
		sum += pmc->tallies[rank].count[counter];
	}
	*count = sum;
	return 0;
}

/* Brings the wraps up to date where they stand in for the status. Returns the CPU's rank. */
static int settle(struct pmcx_pmc *pmc, int cpu)
{
	const int rank = rank_of(pmc, cpu);

	if (rank < 0 || pmc->pmu.control || !pmc->programmed)
		return rank;
	return pmcx_pmc_read(pmc) ?: rank;
}

int pmcx_pmc_overflow_get(struct pmcx_pmc *pmc, int cpu, uint64_t *counters)
{
	const int rank = settle(pmc, cpu);
	uint64_t status;
	int err = 0;

	if (rank < 0)
		return rank;
	status = pmc->tallies[rank].wrapped;
	if (pmc->pmu.control)
		err = pmcx_msr_read(pmc->dev, cpu, pmc->pmu.status, &status);
	if (!err)
		*counters = status & ((1ULL << pmc->pmu.info.counters) - 1);
	return err;
}

static int change_status(struct pmcx_pmc *pmc, int cpu, uint64_t counters, bool set)
{
	const int rank = settle(pmc, cpu);
	uint64_t *wrapped;

	if (rank < 0)
		return rank;
	if (counters >> pmc->pmu.info.counters)
		return pmcx_fail(-EINVAL, "this CPU has only %u counters", pmc->pmu.info.counters);
	if (pmc->pmu.control && counters)
		return pmcx_msr_write(pmc->dev, cpu,
				      set ? pmc->pmu.status_set : pmc->pmu.status_clear,
				      counters, counters, 0);
	wrapped = &pmc->tallies[rank].wrapped;
	*wrapped = set ? *wrapped | counters : *wrapped & ~counters;
	return 0;
}

int pmcx_pmc_overflow_set(struct pmcx_pmc *pmc, int cpu, uint64_t counters)
{
	return change_status(pmc, cpu, counters, true);
}

int pmcx_pmc_overflow_clear(struct pmcx_pmc *pmc, int cpu, uint64_t counters)
{
	return change_status(pmc, cpu, counters, false);
}
