// SPDX-License-Identifier: LGPL-2.1-or-later
/* From the values of raw counters to counts, their marks, and overflows. */
#include "pmc.h"

/* More than any event has: 128 FLOPs a cycle at 6 GHz are 768. */
#define EVENTS_PER_NS_MAX	1024

/* 48 bits at 8 events a cycle last two hours. */
#define UNREAD_TIME_MAX		(5400 * NSEC_PER_SEC)

/* A probe costs several reads, so a program that reads in a loop does not pay it each time. */
#define PROBE_PERIOD		(NSEC_PER_SEC / 100)

/* Takes in new CPUs, and gives running counters the time and the marks since the last call. */
int pmc_account(struct pmcx_pmc *pmc)
{
	const struct pmcx_hotplug *hotplug = pmc->hotplug;
	const int err = pmcx_hotplug_update(pmc->hotplug);

	if (err < 0)
		return err;
	for (unsigned int cpu = 0; cpu < hotplug->nr_cpus; cpu++) {
		const uint32_t marks = pmcx_hotplug_marks(hotplug, cpu);
		const uint64_t time = hotplug->now[cpu].time - hotplug->before[cpu].time;

		/* It is all 0 once the descriptor has given the CPU up. */
		if (!hotplug->now[cpu].time)
			continue;
		if (pmc->takes_new_cpus && (hotplug->now[cpu].online || marks & PMCX_COUNT_OFFLINE))
			pmcx_cpus_add(&pmc->cpus, cpu);
		if (!pmc->running || !pmcx_cpus_has(&pmc->cpus, cpu))
			continue;
		for_each_counter(n, pmc->programmed) {
			pmc->per_cpu[cpu].counters[n].count.time_enabled += time;
			pmc->per_cpu[cpu].counters[n].count.status |= marks;
			pmc->per_cpu[cpu].counters[n].count.incidents += !!marks;
		}
	}
	return 0;
}

/* Returns false if the counter cannot have got there by counting. The module sees only a fall. */
static bool advance(struct pmcx_pmc *pmc, int cpu, int n, const struct pmcx_msr_result *result)
{
	struct pmc_counter *counter = &pmc->per_cpu[cpu].counters[n];
	const uint64_t mask = pmc_mask(pmc, n), now = result->value & mask;
	const uint64_t events = (now - counter->last) & mask;
	const uint64_t ran = counter->count.time_enabled - counter->last_enabled;

	if (ran ? events / EVENTS_PER_NS_MAX > result->time - counter->last_time : events)
		return false;
	if (ran > UNREAD_TIME_MAX)
		counter->count.status |= PMCX_COUNT_MISSED;
	counter->count.value += events;
	counter->count.time_counted += ran;
	pmc->per_cpu[cpu].wrapped |= (uint64_t)(now < counter->last) << n;
	counter->last = now;
	counter->last_time = result->time;
	counter->last_enabled = counter->count.time_enabled;
	return true;
}

static void take_results(struct pmcx_pmc *pmc, const struct pmcx_batch *batch)
{
	const struct pmcx_msr_result *results = pmcx_batch_results(batch);
	size_t index = 0;

	pmcx_for_each_cpu(cpu, &pmc->in_step) {
		struct pmc_cpu *state = &pmc->per_cpu[cpu];

		for_each_counter(n, pmc->programmed) {
			const struct pmcx_msr_result *result = &results[index];

			if (result->reason == PMCX_REASON_CHANGED ||
			    (!result->reason && !advance(pmc, cpu, n, result))) {
				pmc_overwritten(pmc, cpu);
			} else if (result->reason) {
				state->err = pmcx_batch_status(batch, index);
				state->reason = result->reason;
			}
			index++;
		}
	}
}

/* Whether a count has a mark for a read that failed so. */
static bool is_marked(enum pmcx_reason reason)
{
	return reason == PMCX_REASON_CPU_OFFLINE || reason == PMCX_REASON_CHANGED;
}

static int fail_on(const struct pmcx_pmc *pmc, int cpu, int counter, int err,
		   enum pmcx_reason reason)
{
	const struct pmcx_msr_op op = {
		.msr = pmc->pmu.counter + counter * pmc->pmu.stride,
		.cpu = cpu,
	};

	return lib_msr_failed(lib_refuse(err, reason), &op);
}

/* Fails as one of the CPUs did, and if possible as one whose failure has no mark. */
static int show_counts(struct pmcx_pmc *pmc)
{
	int worst = -1;

	pmcx_for_each_cpu(cpu, &pmc->cpus) {
		struct pmc_cpu *state = &pmc->per_cpu[cpu];

		for_each_counter(n, pmc->programmed)
			state->counters[n].shown = state->counters[n].count;
		if (!state->err && (state->overwritten || !pmc->hotplug->now[cpu].online)) {
			state->err = state->overwritten ? -EIO : -ENXIO;
			state->reason = state->overwritten ? PMCX_REASON_CHANGED :
							     PMCX_REASON_CPU_OFFLINE;
		}
		state->overwritten = false;
		if (state->err && (worst < 0 || !is_marked(state->reason)))
			worst = cpu;
	}
	pmc->has_read = true;
	return worst < 0 ? 0 : fail_on(pmc, worst, __builtin_ctz(pmc->programmed),
				       pmc->per_cpu[worst].err, pmc->per_cpu[worst].reason);
}

static void probe_if_due(struct pmcx_pmc *pmc)
{
	const uint64_t now = lib_now();
	uint32_t counters = 0;

	if (now < pmc->next_probe)
		return;
	for_each_counter(n, pmc->programmed)
		counters |= (uint32_t)(pmc->presets[n] == pmc->pmu.origin) << n;
	pmc_probe(pmc, counters);
	pmc->next_probe = now + PROBE_PERIOD;
}

int pmcx_pmc_read(struct pmcx_pmc *pmc)
{
	int err = pmc_prepare(pmc, PMC_READ);
	struct pmcx_batch *batch = pmc->batches[PMC_READ];

	if (err)
		return err;
	err = batch ? pmcx_batch_run(batch) : 0;
	/* With a reason, each result has its own. */
	if (err && !pmcx_last_refusal()->reason)
		return err;
	err = pmc_account(pmc);
	if (err)
		return err;

	pmcx_for_each_cpu(cpu, &pmc->cpus)
		pmc->per_cpu[cpu].err = 0;
	if (batch)
		take_results(pmc, batch);
	pmc_bring_in_step(pmc);
	probe_if_due(pmc);
	return show_counts(pmc);
}

static int check_cpu(const struct pmcx_pmc *pmc, int cpu)
{
	if (cpu < 0 || !pmcx_cpus_has(&pmc->cpus, cpu))
		return pmcx_fail(-EINVAL, "CPU %d is not one of those that were programmed", cpu);
	return 0;
}

/* A @strict sum fails for any CPU that could not be read, and for a count that is false. */
static int add_cpu(const struct pmcx_pmc *pmc, int cpu, int n, bool strict, struct pmcx_count *sum)
{
	const struct pmc_cpu *state = &pmc->per_cpu[cpu];
	const struct pmcx_count *count = &state->counters[n].shown;

	if (state->err && (strict || !is_marked(state->reason)))
		return fail_on(pmc, cpu, n, state->err, state->reason);
	if (strict && count->status & PMCX_COUNT_OVERWRITTEN)
		return fail_on(pmc, cpu, n, -EIO, PMCX_REASON_CHANGED);
	if (strict && count->status & PMCX_COUNT_STUCK)
		return lib_reword(lib_refuse(-EIO, PMCX_REASON_FAULTED),
				  "counter %d of CPU %d does not count; see: pmcx doctor", n, cpu);
	pmcx_count_add(sum, count);
	if (count->time_counted < count->time_enabled)
		sum->status |= PMCX_COUNT_PARTIAL;
	return 0;
}

static int add_up(const struct pmcx_pmc *pmc, int cpu, unsigned int counter, bool strict,
		  struct pmcx_count *sum)
{
	int err = cpu == PMCX_PMC_ALL_CPUS ? 0 : check_cpu(pmc, cpu);

	if (err)
		return err;
	if (counter >= COUNTERS_MAX || !(pmc->programmed >> counter & 1))
		return pmcx_fail(-EINVAL, "counter %u is not programmed", counter);
	if (!pmc->has_read)
		return pmcx_fail(-ENODATA, "the counters have not been read");

	if (cpu != PMCX_PMC_ALL_CPUS)
		err = add_cpu(pmc, cpu, counter, strict, sum);
	else
		pmcx_for_each_cpu(each, &pmc->cpus)
			err = err ?: add_cpu(pmc, each, counter, strict, sum);
	return err;
}

int pmcx_pmc_total_sized(const struct pmcx_pmc *pmc, int cpu, unsigned int counter,
			 struct pmcx_count *count, size_t size)
{
	struct pmcx_count sum = {};
	const int err = add_up(pmc, cpu, counter, false, &sum);

	if (!err)
		lib_copy_out(count, size, &sum, sizeof(sum));
	return err;
}

int pmcx_pmc_count(const struct pmcx_pmc *pmc, int cpu, unsigned int counter, uint64_t *count)
{
	struct pmcx_count sum = {};
	const int err = add_up(pmc, cpu, counter, true, &sum);

	if (err)
		return err;
	*count = sum.value;
	return (int)sum.status;
}

/* Brings the wraps up to date where they stand in for the status. */
static int update_wraps(struct pmcx_pmc *pmc, int cpu)
{
	const int err = check_cpu(pmc, cpu);

	return err || pmc->pmu.control || !pmc->programmed ? err : pmcx_pmc_read(pmc);
}

int pmcx_pmc_overflow_get(struct pmcx_pmc *pmc, int cpu, uint64_t *counters)
{
	int err = update_wraps(pmc, cpu);
	uint64_t status;

	if (err)
		return err;
	status = pmc->per_cpu[cpu].wrapped;
	if (pmc->pmu.control)
		err = pmcx_msr_read(pmc->dev, cpu, pmc->pmu.status, &status);
	if (!err)
		*counters = status & ((1ULL << pmc->pmu.info.counters) - 1);
	return err;
}

static int change_status(struct pmcx_pmc *pmc, int cpu, uint64_t counters, bool set)
{
	const int err = update_wraps(pmc, cpu);
	uint64_t *wrapped;

	if (err)
		return err;
	if (counters >> pmc->pmu.info.counters)
		return pmcx_fail(-EINVAL, "this CPU has only %u counters", pmc->pmu.info.counters);
	if (pmc->pmu.control && counters)
		return pmcx_msr_write(pmc->dev, cpu,
				      set ? pmc->pmu.status_set : pmc->pmu.status_clear,
				      counters, counters, 0);
	wrapped = &pmc->per_cpu[cpu].wrapped;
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
