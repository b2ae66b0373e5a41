// SPDX-License-Identifier: GPL-2.0
/* Sets that count CPUs. They cost a context switch nothing: each read takes snapshots. */
#include <linux/cpu.h>
#include <linux/slab.h>

#include "core/compat.h"
#include "core/request.h"
#include "counter/cores.h"
#include "counter/direct.h"
#include "counter/meter.h"
#include "counter/overwrite.h"
#include "counter/set.h"

/* An event outside the pool on one CPU, and what its earlier counters had. */
struct direct_counter {
	struct perf_event *event;
	struct pmcx_totals banked;
};

struct cpu_line {
	struct pmcx_line line;
	unsigned int epoch;
	unsigned long read_here;	/* the direct events that its CPU has just read */
	struct direct_counter *counters;
};

/**
 * struct cpu_scope - the state of such a set, under its lock
 * @direct: a bit for each event that is outside the pool
 * @overwrite: the number of the last one before those began
 * @epoch: pmcx_hotplug_epoch() when those last got their counters
 * @asleep: they have none
 * @on_cores: not every event is an uncore one, so each CPU has some to read
 * @lines: by CPU; NULL outside the set
 */
struct cpu_scope {
	unsigned long direct;
	u64 overwrite;
	unsigned int epoch;
	bool asleep;
	bool on_cores;
	struct cpu_line *lines[];
};

#define for_each_direct(i, scope)	for_each_set_bit(i, &(scope)->direct, PMCX_MAX_EVENTS)

static void retire(struct direct_counter *counter)
{
	struct pmcx_totals last;

	/* No overflow may come after the count that is to explain it. */
	perf_event_disable(counter->event);
	last = pmcx_direct_read(counter->event);
	pmcx_totals_add(&counter->banked, &last);
	perf_event_release_kernel(counter->event);
	counter->event = NULL;
}

/* @domains has those of an uncore event that are counted already. */
static int create_counter(struct pmcx_set *set, unsigned int i, unsigned int cpu,
			  struct cpumask *domains)
{
	struct cpu_line *line = ((struct cpu_scope *)set->state)->lines[cpu];
	const struct pmcx_spec *spec = &set->specs[i];
	u32 *status = &line->line.cells[i].status;
	struct perf_event_attr attr;
	struct perf_event *event;

	pmcx_event_cpu_attr(&attr, spec);
	attr.disabled = spec->kind == PMCX_KIND_UNCORE;
	event = pmcx_event_create(&attr, cpu, NULL, set->overflow);
	if (event == ERR_PTR(-ENOENT) && spec->only_pmu) {
		*status |= PMCX_COUNT_OTHER_CORE;
		return 0;
	}
	if (IS_ERR(event))
		return cpu_online(cpu) ? PTR_ERR(event) : 0;

	if (spec->kind == PMCX_KIND_UNCORE) {
		if (cpumask_test_and_set_cpu(pmcx_event_domain(event), domains)) {
			perf_event_release_kernel(event);
			if (!line->counters[i].banked.enabled)
				*status |= PMCX_COUNT_ELSEWHERE;
			return 0;
		}
		*status &= ~PMCX_COUNT_ELSEWHERE;
		perf_event_enable(event);
	}
	line->counters[i].event = event;
	return 0;
}

/* Gives event @i a counter on each online CPU, or in each domain, that lacks a live one. */
static int update_event(struct pmcx_set *set, unsigned int i)
{
	struct cpu_scope *scope = set->state;
	cpumask_var_t domains;
	unsigned int cpu;
	int err = 0;

	for_each_cpu(cpu, set->target.cpus) {
		struct direct_counter *counter = &scope->lines[cpu]->counters[i];

		if (counter->event && (scope->asleep || pmcx_event_is_dead(counter->event)))
			retire(counter);
	}
	if (scope->asleep)
		return 0;

	if (!zalloc_cpumask_var(&domains, GFP_KERNEL))
		return -ENOMEM;
	for_each_cpu(cpu, set->target.cpus) {
		const struct perf_event *event = scope->lines[cpu]->counters[i].event;

		if (event && pmcx_event_domain(event) < nr_cpu_ids)
			cpumask_set_cpu(pmcx_event_domain(event), domains);
	}
	for_each_cpu_and(cpu, set->target.cpus, cpu_online_mask) {
		if (!err && !scope->lines[cpu]->counters[i].event)
			err = create_counter(set, i, cpu, domains);
		cond_resched();
	}
	free_cpumask_var(domains);
	return err;
}

static void cpu_power(struct pmcx_set *set, bool asleep)
{
	struct cpu_scope *scope = set->state;
	const unsigned int epoch = pmcx_hotplug_epoch();
	unsigned int i;

	if (asleep == scope->asleep && epoch == scope->epoch)
		return;
	scope->asleep = asleep;
	scope->epoch = epoch;
	for_each_direct(i, scope)
		if (update_event(set, i))
			set->top.cells[i].status |= PMCX_COUNT_MISSED;
}

static int add_line(struct pmcx_set *set, unsigned int cpu)
{
	struct cpu_scope *scope = set->state;
	const size_t nr = set->nr_events;
	struct cpu_line *line;

	line = kzalloc_node(sizeof(*line) + nr * sizeof(*line->line.cells) +
			    (scope->direct ? nr : 0) * sizeof(*line->counters),
			    GFP_KERNEL_ACCOUNT, cpu_to_node(cpu));
	if (!line)
		return -ENOMEM;

	line->epoch = pmcx_cpu_epoch(cpu);
	line->line.parent = &set->top;
	line->line.id = cpu;
	line->line.hidden = !cpu_online(cpu);
	line->line.cells = (struct pmcx_cell *)(line + 1);
	line->counters = (struct direct_counter *)(line->line.cells + nr);
	list_add_tail(&line->line.node, &set->lines);
	scope->lines[cpu] = line;
	return 0;
}

static int cpu_open(struct pmcx_set *set, const struct pmcx_set_open *request,
		    struct pmcx_refusal *why)
{
	struct cpu_scope *scope;
	unsigned int i, cpu;
	int err;

	scope = kzalloc(struct_size(scope, lines, nr_cpu_ids), GFP_KERNEL_ACCOUNT);
	if (!scope)
		return -ENOMEM;
	set->state = scope;
	scope->epoch = pmcx_hotplug_epoch();
	for (i = 0; i < set->nr_events; i++) {
		if (!set->claim || set->specs[i].kind >= PMCX_KIND_UNCORE)
			__set_bit(i, &scope->direct);
		scope->on_cores |= set->specs[i].kind != PMCX_KIND_UNCORE;
	}

	for_each_cpu(cpu, set->target.cpus) {
		err = add_line(set, cpu);
		if (err)
			return err;
	}
	for_each_direct(i, scope) {
		err = update_event(set, i);
		if (err)
			return pmcx_event_refuse(err, i, why);
	}
	scope->overwrite = pmcx_last_overwrite();
	return 0;
}

static noinline void read_gap(const struct pmcx_set *set, struct cpu_line *line,
			      const struct pmcx_meter *meter, unsigned int i)
{
	const unsigned int slot = set->claim->columns[i];
	const struct pmcx_gauge *gauge = &meter->gauges[slot];
	struct pmcx_cell *cell = &line->line.cells[i];
	const u32 pmu = set->specs[i].only_pmu;

	cell->raw.missed = gauge->missed;
	if (!(meter->live & BIT(slot)))
		cell->raw.missed += cell->raw.enabled - gauge->died;
	if (pmu && pmu != pmcx_core_pmu_of(line->line.id))
		cell->raw.other_core = cell->raw.enabled;
	if (gauge->overwrite > set->claim->overwrite)
		cell->status |= PMCX_COUNT_OVERWRITTEN;
}

static __always_inline void read_meter(const struct pmcx_set *set, struct cpu_line *line,
				       const struct pmcx_meter *meter)
{
	const struct pmcx_claim *claim = set->claim;
	struct pmcx_cell *cells = line->line.cells;
	const u64 clock = pmcx_meter_clock(meter);
	const bool all_live = !(claim->slots & ~meter->live);
	unsigned long i = set->nr_events;

	do {
		const struct pmcx_gauge *gauge = &meter->gauges[claim->columns[--i]];

		cells[i].raw.value = gauge->offset + gauge->last;
		cells[i].raw.enabled = clock;
		if (unlikely(!all_live || cells[i].raw.missed != gauge->missed))
			read_gap(set, line, meter, i);
	} while (i);
}

static void read_this_cpu(void *data)
{
	const struct pmcx_set *set = data;
	const struct cpu_scope *scope = set->state;
	struct cpu_line *line = scope->lines[smp_processor_id()];
	const bool overwritten = scope->direct &&
				 pmcx_last_overwrite_on(line->line.id) > scope->overwrite;
	unsigned int i;

	if (set->claim) {
		pmcx_meter_settle();
		read_meter(set, line, this_cpu_ptr(pmcx_meters));
	}
	for_each_direct(i, scope) {
		struct perf_event *event = line->counters[i].event;
		struct pmcx_cell *cell = &line->line.cells[i];
		const bool running = event && pmcx_direct_read_here(event, &cell->raw);

		if (running)
			line->read_here |= BIT(i);
		if (event && set->specs[i].kind == PMCX_KIND_CORE &&
		    (overwritten || (running && !pmcx_counter_is_intact(event))))
			cell->status |= PMCX_COUNT_OVERWRITTEN;
	}
}

static void mark_hotplug(const struct pmcx_set *set, struct cpu_line *line)
{
	unsigned int i;

	line->line.hidden = false;
	for (i = 0; i < set->nr_events; i++)
		line->line.cells[i].status |= PMCX_COUNT_OFFLINE;
}

static void read_direct(const struct cpu_scope *scope, struct cpu_line *line)
{
	unsigned int i;

	for_each_direct(i, scope) {
		const struct direct_counter *counter = &line->counters[i];
		struct pmcx_totals *raw = &line->line.cells[i].raw;

		if (!counter->event)
			*raw = (struct pmcx_totals){};
		else if (!(line->read_here & BIT(i)))
			*raw = pmcx_direct_read(counter->event);
		pmcx_totals_add(raw, &counter->banked);
	}
	line->read_here = 0;
}

static void cpu_sync(struct pmcx_set *set)
{
	struct cpu_scope *scope = set->state;
	struct pmcx_line *next = &set->top;

	cpus_read_lock();
	if (scope->on_cores)
		on_each_cpu_mask(set->target.cpus, read_this_cpu, set, true);

	list_for_each_entry_continue(next, &set->lines, node) {
		struct cpu_line *line = container_of(next, struct cpu_line, line);
		const unsigned int cpu = next->id;

		if (unlikely(line->epoch != pmcx_cpu_epoch(cpu)))
			mark_hotplug(set, line);
		if (unlikely(!cpu_online(cpu)) && set->claim)
			read_meter(set, line, per_cpu_ptr(pmcx_meters, cpu));
		if (scope->direct)
			read_direct(scope, line);
	}
	cpus_read_unlock();
}

static void cpu_close(struct pmcx_set *set)
{
	struct cpu_scope *scope = set->state;
	unsigned int i, cpu;

	if (!scope)
		return;
	for_each_cpu(cpu, set->target.cpus) {
		struct cpu_line *line = scope->lines[cpu];

		for_each_direct(i, scope)
			if (line && line->counters[i].event)
				perf_event_release_kernel(line->counters[i].event);
		kfree(line);
		cond_resched();
	}
}

static void cpu_free(struct pmcx_set *set)
{
	kfree(set->state);
}

const struct pmcx_scope_ops pmcx_cpu_scope = {
	.open	= cpu_open,
	.sync	= cpu_sync,
	.power	= cpu_power,
	.close	= cpu_close,
	.free	= cpu_free,
};
