// SPDX-License-Identifier: LGPL-2.1-or-later
/* Raw programming of the core counters, through batches. */
#include <stdlib.h>

#include "pmc.h"

#define OPS_MAX		(4 * COUNTERS_MAX + 2)	/* of one CPU, in any batch */

/* Instructions of the kernel, on AMD and on Intel. A batch retires some between any two steps. */
#define PROBE_SELECT	(0xc0 | PMCX_PMC_KERNEL | SELECT_ENABLE)

/* What each CPU is to do. */
struct script {
	unsigned int nr_ops;
	struct pmcx_msr_op ops[OPS_MAX];
};

static void add_op(struct script *script, uint32_t msr, uint64_t mask, uint64_t value)
{
	script->ops[script->nr_ops++] = (struct pmcx_msr_op){ msr, 0, mask, value & mask };
}

/* With a global control the enable bit is always on. */
static uint64_t select_of(const struct pmcx_pmc *pmc, unsigned int counter)
{
	return pmc->selects[counter] | (pmc->pmu.control || pmc->running ? SELECT_ENABLE : 0);
}

static void add_select(const struct lib_pmu *pmu, struct script *script, unsigned int counter,
		       uint64_t select)
{
	add_op(script, pmu->select + counter * pmu->stride, UINT64_MAX, select);
}

static void add_preset(const struct lib_pmu *pmu, struct script *script, unsigned int counter,
		       uint64_t value)
{
	add_op(script, pmu->counter + counter * pmu->stride, pmu->mask, value);
}

static void add_reads(const struct lib_pmu *pmu, struct script *script, uint32_t counters)
{
	for_each_counter(n, counters)
		add_op(script, pmu->counter + n * pmu->stride, 0, 0);
}

/* From the highest counter, so that an upper half is on before its lower one. */
static void add_switches(const struct lib_pmu *pmu, struct script *script, uint32_t counters,
			 bool on)
{
	if (pmu->control && counters) {
		add_op(script, pmu->control, counters, on ? UINT64_MAX : 0);
		return;
	}
	for_each_counter(n, counters)
		add_op(script, pmu->select + n * pmu->stride, SELECT_ENABLE, on ? UINT64_MAX : 0);
}

/* The write that takes the lease, on a CPU that may have no other yet. */
static void add_claim(const struct lib_pmu *pmu, struct script *script)
{
	add_op(script, pmu->select, SELECT_ENABLE, 0);
}

static struct pmcx_batch *open_script(const struct pmcx_pmc *pmc, const struct pmcx_cpus *cpus,
				      const struct script *script)
{
	return pmcx_batch_open_cpus(pmc->dev, cpus, script->ops, script->nr_ops, 0);
}

static int run_script(const struct pmcx_pmc *pmc, const struct pmcx_cpus *cpus,
		      const struct script *script)
{
	struct pmcx_batch *batch = open_script(pmc, cpus, script);
	const int err = batch ? pmcx_batch_run(batch) : -errno;

	pmcx_batch_close(batch);
	return err;
}

static void close_batches(struct pmcx_pmc *pmc)
{
	for (int action = 0; action < PMC_NR_ACTIONS; action++) {
		pmcx_batch_close(pmc->batches[action]);
		pmc->batches[action] = NULL;
	}
}

static bool any_in_step(const struct pmcx_pmc *pmc)
{
	return pmcx_cpus_next(&pmc->in_step, -1) >= 0;
}

/* The batches stay open, because the caller may be going through their results. */
static void fall_out_of_step(struct pmcx_pmc *pmc, int cpu)
{
	pmc->in_step.bits[cpu / 64] &= ~(1ULL << cpu % 64);
	pmc->batches_stale = true;
}

/* What @cpu has counted since its last read is given up. */
void pmc_overwritten(struct pmcx_pmc *pmc, int cpu)
{
	for_each_counter(n, pmc->programmed) {
		pmc->per_cpu[cpu].counters[n].count.status |= PMCX_COUNT_OVERWRITTEN;
		pmc->per_cpu[cpu].counters[n].count.incidents++;
	}
	pmc->per_cpu[cpu].overwritten = true;
	fall_out_of_step(pmc, cpu);
}

/*
 * A batch of writes fails whole if one CPU is offline. Returns true if that is why
 * @err happened, after leaving such CPUs out for another try.
 */
static bool left_out_offline(struct pmcx_pmc *pmc, int err)
{
	if (!err || pmcx_last_refusal()->reason != PMCX_REASON_CPU_OFFLINE || pmc_account(pmc))
		return false;
	pmcx_for_each_cpu(cpu, &pmc->in_step)
		if (!pmc->hotplug->now[cpu].online)
			fall_out_of_step(pmc, cpu);
	return true;
}

/* With no CPU in step, there is no batch. */
int pmc_prepare(struct pmcx_pmc *pmc, enum pmc_action action)
{
	struct script script;

	if (!pmc->programmed)
		return pmcx_fail(-EINVAL, "no counter is programmed");
	if (pmc->batches_stale)
		close_batches(pmc);
	pmc->batches_stale = false;
	if (pmc->batches[action] || !any_in_step(pmc))
		return 0;

	pmc->batch_cpus = pmcx_cpus_count(&pmc->in_step);
	script.nr_ops = 0;
	if (action == PMC_READ)
		add_reads(&pmc->pmu, &script, pmc->programmed);
	else
		add_switches(&pmc->pmu, &script, pmc->programmed, action == PMC_START);
	pmc->batches[action] = open_script(pmc, &pmc->in_step, &script);
	return pmc->batches[action] ? 0 : -errno;
}

/* The register has been given its preset. */
static void rebase(struct pmcx_pmc *pmc, int cpu, unsigned int n, uint64_t time)
{
	struct pmc_counter *counter = &pmc->per_cpu[cpu].counters[n];

	counter->last = pmc->presets[n];
	counter->last_time = time;
	counter->last_enabled = counter->count.time_enabled;
}

static void program_cpu(struct pmcx_pmc *pmc, int cpu)
{
	const struct lib_pmu *pmu = &pmc->pmu;
	const uint64_t time = lib_now();
	struct script script = {};
	struct pmcx_cpus one = {};

	add_claim(pmu, &script);
	add_switches(pmu, &script, pmc->programmed, false);
	for_each_counter(n, pmc->programmed) {
		add_preset(pmu, &script, n, pmc->presets[n]);
		add_select(pmu, &script, n, select_of(pmc, n));
	}
	if (pmu->control && pmc->running)
		add_switches(pmu, &script, pmc->programmed, true);

	pmcx_cpus_add(&one, cpu);
	if (run_script(pmc, &one, &script))
		return;
	for_each_counter(n, pmc->programmed)
		rebase(pmc, cpu, n, time);
	pmcx_cpus_add(&pmc->in_step, cpu);
	pmc->batches_stale = true;
	pmc->next_probe = 0;
}

/* Programs the CPUs that are new, back or overwritten. One that cannot be misses more time. */
void pmc_bring_in_step(struct pmcx_pmc *pmc)
{
	if (!memcmp(&pmc->cpus, &pmc->in_step, sizeof(pmc->cpus)))
		return;
	pmcx_for_each_cpu(cpu, &pmc->cpus)
		if (pmc->hotplug->now[cpu].online && !pmcx_cpus_has(&pmc->in_step, cpu))
			program_cpu(pmc, cpu);
}

static void write_probe(const struct pmcx_pmc *pmc, struct script *script, uint32_t counters)
{
	const struct lib_pmu *pmu = &pmc->pmu;

	add_reads(pmu, script, counters);
	for_each_counter(n, counters)
		add_select(pmu, script, n, PROBE_SELECT);
	if (pmu->control && !pmc->running) {
		add_switches(pmu, script, counters, true);
		add_switches(pmu, script, counters, false);
	}
	for_each_counter(n, counters)
		add_select(pmu, script, n, select_of(pmc, n));
	add_reads(pmu, script, counters);
}

/* The @results of one CPU begin and end with a read of each counter. */
static void take_probe(struct pmcx_pmc *pmc, int cpu, uint32_t counters,
		       const struct pmcx_msr_result *results, size_t nr_results)
{
	const struct pmcx_msr_result *after = results + nr_results - __builtin_popcount(counters);

	for_each_counter(n, counters) {
		struct pmc_counter *counter = &pmc->per_cpu[cpu].counters[n];
		const uint64_t step = after++->value - results++->value;

		counter->last = (counter->last + step) & pmc_mask(pmc, n);
		counter->count.status |= step ? 0 : PMCX_COUNT_STUCK;
	}
}

/*
 * Marks those of @counters that do not count. A count of 0 may be true of any event, so
 * each counts a sure one for a moment, which is left out of its count. A policy may
 * forbid that select, so a failure is no error.
 */
void pmc_probe(struct pmcx_pmc *pmc, uint32_t counters)
{
	struct script script = {};
	struct pmcx_cpus cpus = {};
	struct pmcx_batch *batch;

	counters &= pmc->programmed & ~(pmc->merged << 1);
	if (!counters)
		return;
	pmcx_for_each_cpu(cpu, &pmc->in_step)
		if (pmc->hotplug->now[cpu].online)
			pmcx_cpus_add(&cpus, cpu);
	write_probe(pmc, &script, counters);
	batch = open_script(pmc, &cpus, &script);
	if (batch && !pmcx_batch_run(batch)) {
		const struct pmcx_msr_result *results = pmcx_batch_results(batch);

		pmcx_for_each_cpu(cpu, &cpus) {
			take_probe(pmc, cpu, counters, results, script.nr_ops);
			results += script.nr_ops;
		}
	}
	pmcx_batch_close(batch);
}

static void pmc_free(struct pmcx_pmc *pmc)
{
	close_batches(pmc);
	pmcx_hotplug_close(pmc->hotplug);
	free(pmc->per_cpu);
	free(pmc);
}

static int take_lease(struct pmcx_pmc *pmc)
{
	struct script script = {};
	int err = lib_pmu_find(pmc->dev, &pmc->pmu);

	if (err)
		return err;
	pmc->hotplug = pmcx_hotplug_open(pmc->dev);
	if (!pmc->hotplug)
		return -errno;
	pmc->per_cpu = calloc(pmc->hotplug->nr_cpus, sizeof(*pmc->per_cpu));
	if (!pmc->per_cpu)
		return lib_refused(-ENOMEM, NULL);
	err = pmc_account(pmc);
	if (err)
		return err;
	if (!pmcx_cpus_count(&pmc->cpus))
		return lib_refuse(-ENXIO, PMCX_REASON_CPU_OFFLINE);

	pmc->first_cpus = pmc->cpus;
	pmc->in_step = pmc->cpus;
	lib_pmu_choose_counters(pmc->dev, pmcx_cpus_next(&pmc->cpus, -1), &pmc->pmu);
	add_claim(&pmc->pmu, &script);
	return run_script(pmc, &pmc->cpus, &script);
}

struct pmcx_pmc *pmcx_pmc_open(int dev, const struct pmcx_cpus *cpus)
{
	struct pmcx_pmc *pmc;
	int err;

	if (cpus && !pmcx_cpus_count(cpus))
		return lib_null(pmcx_fail(-EINVAL, "no CPU is given"));
	pmc = calloc(1, sizeof(*pmc));
	if (!pmc)
		return lib_null(lib_refused(-ENOMEM, NULL));
	pmc->dev = dev;
	pmc->takes_new_cpus = !cpus;
	if (cpus)
		pmc->cpus = *cpus;

	err = take_lease(pmc);
	if (!err)
		return pmc;
	pmc_free(pmc);
	return lib_null(err);
}

void pmcx_pmc_close(struct pmcx_pmc *pmc)
{
	if (!pmc)
		return;
	pmcx_msr_release(pmc->dev, PMCX_RELEASE(PMCX_LEASE_PMU));
	pmc_free(pmc);
}

const struct pmcx_cpus *pmcx_pmc_cpus(const struct pmcx_pmc *pmc)
{
	return &pmc->first_cpus;
}

const struct pmcx_cpus *pmcx_pmc_all_cpus(const struct pmcx_pmc *pmc)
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

/* Runs @script, and then gives the counter @value and a count of 0 with only @kept_marks. */
static int preset(struct pmcx_pmc *pmc, unsigned int n, uint64_t value, uint32_t kept_marks,
		  struct script *script)
{
	const uint64_t time = lib_now();
	int err;

	add_preset(&pmc->pmu, script, n, value);
	do {
		err = any_in_step(pmc) ? run_script(pmc, &pmc->in_step, script) : 0;
	} while (left_out_offline(pmc, err));
	if (err)
		return err;

	pmc->presets[n] = value & pmc->pmu.mask;
	pmcx_for_each_cpu(cpu, &pmc->cpus) {
		struct pmc_counter *counter = &pmc->per_cpu[cpu].counters[n];
		const uint32_t marks = counter->count.status & kept_marks;

		*counter = (struct pmc_counter){ .count.status = marks, .shown.status = marks };
		rebase(pmc, cpu, n, time);
	}
	return 0;
}

int pmcx_pmc_program(struct pmcx_pmc *pmc, unsigned int counter, uint64_t select)
{
	const struct lib_pmu *pmu = &pmc->pmu;
	const bool upper_half = counter % 2 && (select | SELECT_ENABLE) == SELECT_MERGE;
	struct script script = {};
	int err = check_counter(pmc, counter);

	if (err)
		return err;
	select &= ~SELECT_ENABLE;
	if (pmu->control)
		add_switches(pmu, &script, 1U << counter, false);
	add_select(pmu, &script, counter, select | (pmu->control ? SELECT_ENABLE : 0));
	err = preset(pmc, counter, upper_half ? 0 : pmu->origin, 0, &script);
	if (err)
		return err;

	pmc->selects[counter] = select;
	pmc->programmed |= 1U << counter;
	if (counter % 2)
		pmc->merged = (pmc->merged & ~(1U << (counter - 1))) | upper_half << (counter - 1);
	pmc->batches_stale = true;
	pmc->has_read = false;
	pmc->next_probe = 0;
	return 0;
}

int pmcx_pmc_add_sized(struct pmcx_pmc *pmc, const struct pmcx_event *event, size_t size)
{
	unsigned int counter, width;
	struct pmcx_event ours;
	uint64_t select = 0;
	int err;

	err = lib_check_size(size, LIB_SIZE_TO(struct pmcx_event, config2)) ?:
	      lib_copy_in(&ours, sizeof(ours), event, size) ?:
	      lib_pmu_encode(&pmc->pmu, &ours, &select);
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
	int err;

	if (!events || events > 1U << 31)
		return pmcx_fail(-EINVAL, "a counter can overflow after 1 to 2^31 events");
	err = check_counter(pmc, counter);
	if (err)
		return err;
	/* Afterwards, a probe would bring the overflow nearer. */
	pmc_probe(pmc, 1U << counter);
	return preset(pmc, counter, -(uint64_t)events, PMCX_COUNT_STUCK, &script);
}

static int nth_cpu(const struct pmcx_cpus *cpus, unsigned int n)
{
	int cpu = pmcx_cpus_next(cpus, -1);

	while (n--)
		cpu = pmcx_cpus_next(cpus, cpu);
	return cpu;
}

/*
 * The module takes a write for the holder's consent to what was there, so look at that.
 * After a start this is being counted, so it walks no set of CPUs. It goes from the
 * last, because the one that it finds falls out of step.
 */
static void check_switches(struct pmcx_pmc *pmc, const struct pmcx_msr_result *results)
{
	const uint32_t on = pmc->running ? pmc->programmed : 0;
	const size_t per_cpu = pmc->pmu.control ? 1 : __builtin_popcount(pmc->programmed);

	for (unsigned int rank = pmc->batch_cpus; rank--;) {
		const struct pmcx_msr_result *found = results + rank * per_cpu;
		bool changed = false;

		if (pmc->pmu.control)
			changed = (found->value & pmc->programmed) != on;
		else
			for_each_counter(n, pmc->programmed)
				changed |= found++->value != select_of(pmc, n);
		if (changed)
			pmc_overwritten(pmc, nth_cpu(&pmc->in_step, rank));
	}
}

static int switch_counters(struct pmcx_pmc *pmc, enum pmc_action action)
{
	int err;

	do {
		/* Otherwise the counters would count the making of the batch that stops them. */
		err = pmc_prepare(pmc, PMC_STOP) ?: pmc_prepare(pmc, action);
		if (err || !pmc->batches[action])
			continue;
		err = pmcx_batch_run(pmc->batches[action]);
		if (!err)
			check_switches(pmc, pmcx_batch_results(pmc->batches[action]));
	} while (left_out_offline(pmc, err));
	return err;
}

int pmcx_pmc_start(struct pmcx_pmc *pmc)
{
	int err = pmc_account(pmc);

	if (err)
		return err;
	pmc_bring_in_step(pmc);
	err = switch_counters(pmc, PMC_START);
	pmc->running |= !err;
	return err;
}

int pmcx_pmc_stop(struct pmcx_pmc *pmc)
{
	const int err = switch_counters(pmc, PMC_STOP) ?: pmc_account(pmc);

	pmc->running &= !!err;
	return err;
}
