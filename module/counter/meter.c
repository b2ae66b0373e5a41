// SPDX-License-Identifier: GPL-2.0
/*
 * Attribution. The pool's counters run all the time; at a context switch each
 * CPU reads its own, and charges the differences to the task that is leaving
 * and to its cgroup. No MSR is written, or even read.
 */
#include <linux/cgroup.h>
#include <linux/sched/clock.h>
#include <trace/events/sched.h>

#include "core/compat.h"
#include "core/cpuinfo.h"
#include "counter/event.h"
#include "counter/meter.h"
#include "counter/overwrite.h"
#include "counter/page.h"
#include "counter/pool.h"
#include "counter/probe.h"
#include "counter/table.h"
#include "counter/tally.h"

struct pmcx_meter __percpu *pmcx_meters __read_mostly;
u64 pmcx_counter_mask __read_mostly;
u64 pmcx_task_slots __read_mostly;
atomic_t pmcx_cgroup_sets __read_mostly;

DEFINE_RAW_SPINLOCK(pmcx_table_lock);
struct hlist_head pmcx_table[1 << PMCX_TABLE_BITS];

static __always_inline u64 read_pmc(u32 index)
{
	unsigned long low, high;

	asm volatile("rdpmc" : "=a" (low), "=d" (high) : "c" (index) : "memory");
	return high << 32 | low;
}

static __always_inline u64 event_value(struct perf_event *event)
{
	struct pmcx_preload preload;
	u64 raw;

	do {
		preload = pmcx_preload_begin(event);
		raw = read_pmc(event->hw.event_base_rdpmc);
	} while (pmcx_preload_retry(event, preload));

	return preload.count + ((raw - preload.prev) & pmcx_counter_mask);
}

static __always_inline void gauge_advance(struct pmcx_gauge *gauge, u64 value)
{
	gauge->delta = value - gauge->last;
	gauge->last = value;
}

static void gauge_disconnect(struct pmcx_meter *meter, struct pmcx_gauge *gauge)
{
	struct pmcx_gauge **link = gauge->event ? &meter->hardware : &meter->software;

	while (*link != gauge)
		link = &(*link)->next;
	*link = gauge->next;

	WRITE_ONCE(meter->live, meter->live & ~BIT(gauge - meter->gauges));
	gauge->event = NULL;
	gauge->delta = 0;
	gauge->died = pmcx_meter_clock(meter);
}

static void gauge_connect(struct pmcx_meter *meter, struct pmcx_gauge *gauge,
			  struct perf_event *event)
{
	struct pmcx_gauge **list = &meter->software;
	u64 value;

	if (event && event->attr.type != PERF_TYPE_SOFTWARE) {
		gauge->event = event;
		list = &meter->hardware;
		value = event_value(event);
	} else {
		gauge->source = event ? &event->count : &meter->switches;
		value = local64_read(gauge->source);
	}

	gauge->offset += gauge->last - value;
	gauge->last = value;
	gauge->missed += pmcx_meter_clock(meter) - gauge->died;
	gauge->next = *list;
	*list = gauge;
	WRITE_ONCE(meter->live, meter->live | BIT(gauge - meter->gauges));
}

/* The counter has stopped being right, at some time since the last snapshot. */
static noinline __cold void gauge_lost(struct pmcx_meter *meter, struct pmcx_gauge *gauge)
{
	gauge_disconnect(meter, gauge);
	gauge->died -= meter->gauges[PMCX_SLOT_CLOCK].delta;
	pmcx_pool_kick();
}

static noinline void inspect(struct pmcx_meter *meter)
{
	struct pmcx_gauge *gauge;
	unsigned long overwritten;

	WRITE_ONCE(meter->suspect, false);
	overwritten = this_cpu_xchg(pmcx_meters->overwritten, 0);
	for (gauge = meter->hardware; gauge; gauge = gauge->next) {
		const struct perf_event *event = gauge->event;

		if (event->state != PERF_EVENT_STATE_ACTIVE)
			continue;
		if (overwritten & BIT(gauge - meter->gauges) || !pmcx_counter_is_intact(event))
			gauge->overwrite = pmcx_next_overwrite();
		else if (!pmcx_event_is_throttled(event))
			continue;
		gauge_lost(meter, gauge);
	}
}

void pmcx_meter_distrust(u64 counters)
{
	struct pmcx_meter *meter = this_cpu_ptr(pmcx_meters);
	const struct pmcx_gauge *gauge;

	for (gauge = meter->hardware; counters && gauge; gauge = gauge->next)
		if (gauge->event->state == PERF_EVENT_STATE_ACTIVE &&
		    counters & BIT_ULL(gauge->event->hw.idx))
			this_cpu_or(pmcx_meters->overwritten, BIT(gauge - meter->gauges));
	WRITE_ONCE(meter->suspect, true);
	if (meter->hardware)
		irq_work_queue(&meter->inspection);
}

/* perf tells only a sampling event that it has reloaded the counter, and may throttle it. */
void pmcx_meter_reloaded(struct perf_event *event, struct perf_sample_data *data,
			 struct pt_regs *regs)
{
	pmcx_page_reloaded();
	if (pmcx_event_is_throttled(event))
		pmcx_meter_distrust(0);
}

static __always_inline void snapshot(struct pmcx_meter *meter)
{
	struct pmcx_gauge *gauge;

	gauge_advance(&meter->gauges[PMCX_SLOT_CLOCK], sched_clock());
	if (unlikely(READ_ONCE(meter->suspect)))
		inspect(meter);
	for (gauge = meter->hardware; gauge; gauge = gauge->next) {
		if (likely(gauge->event->state == PERF_EVENT_STATE_ACTIVE))
			gauge_advance(gauge, event_value(gauge->event));
		else
			gauge_lost(meter, gauge);
	}
	for (gauge = meter->software; gauge; gauge = gauge->next)
		gauge_advance(gauge, local64_read(gauge->source));
}

static __always_inline void charge(const struct pmcx_meter *meter, const void *key)
{
	struct pmcx_tally *tally;
	struct pmcx_link *link;

	pmcx_for_each_link(link, key) {
		tally = READ_ONCE(link->tally);
		if (tally)
			pmcx_tally_charge(tally, meter);
	}
}

static __always_inline void settle(struct pmcx_meter *meter)
{
	snapshot(meter);
	if (meter->task)
		charge(meter, current);
	if (meter->cgroup)
		charge(meter, meter->cgroup);
}

static __always_inline const void *if_charged(const void *key)
{
	struct pmcx_link *link;

	pmcx_for_each_link(link, key)
		if (READ_ONCE(link->tally))
			return key;
	return NULL;
}

static __always_inline const struct cgroup *charged_cgroup(struct task_struct *task)
{
#ifdef CONFIG_CGROUPS
	if (atomic_read(&pmcx_cgroup_sets)) {
		struct cgroup *cgroup = rcu_dereference_raw(task->cgroups)->dfl_cgrp;

		/* An exiting task still runs after its cgroup is removed. */
		while (unlikely(!(cgroup->self.flags & CSS_ONLINE)))
			cgroup = container_of(cgroup->self.parent, struct cgroup, self);
		return if_charged(cgroup);
	}
#endif
	return NULL;
}

static noinline void extend_claims(const struct pmcx_meter *meter, const struct task_struct *task)
{
	struct pmcx_link *link;

	pmcx_for_each_link(link, task) {
		const struct pmcx_tally *tally = READ_ONCE(link->tally);

		if (tally && tally->claim->slots & ~meter->live)
			pmcx_claim_extend(tally->claim, smp_processor_id());
	}
}

/* Asks for the counters that @task's sets lack here. It may not switch again for hours. */
static __always_inline void follow(const struct pmcx_meter *meter, const struct task_struct *task)
{
	if (unlikely(READ_ONCE(pmcx_task_slots) & ~meter->live))
		extend_claims(meter, task);
}

/* Runs under the runqueue lock, while @prev is still current. */
static void switch_probe(void *data, PMCX_SWITCH_PROTO)
{
	struct pmcx_meter *meter = this_cpu_ptr(pmcx_meters);
	const struct task_struct *task = if_charged(next);
	const struct cgroup *cgroup = charged_cgroup(next);

	local64_inc(&meter->switches);
	if (!task && !cgroup && !meter->task && !meter->cgroup)
		return;

	settle(meter);
	WRITE_ONCE(meter->task, task);
	WRITE_ONCE(meter->cgroup, cgroup);
	if (task) {
		follow(meter, task);
		pmcx_page_enter(task);
	}
}

/* Whatever came since the last snapshot will be charged to what this finds. */
void pmcx_meter_follow_current(void)
{
	struct pmcx_meter *meter = this_cpu_ptr(pmcx_meters);

	WRITE_ONCE(meter->task, if_charged(current));
	WRITE_ONCE(meter->cgroup, charged_cgroup(current));
	follow(meter, current);
}

/* Brings the totals and the tallies up to date. */
void pmcx_meter_settle(void)
{
	lockdep_assert_irqs_disabled();
	settle(this_cpu_ptr(pmcx_meters));
}

void pmcx_meter_settle_ipi(void *unused)
{
	pmcx_meter_settle();
	pmcx_meter_follow_current();
}

static void inspect_now(struct irq_work *work)
{
	if (container_of(work, struct pmcx_meter, inspection)->online)
		pmcx_meter_settle();
}

struct connection {
	u32 slots;
	struct perf_event *const *events;
};

static void connect_here(void *data)
{
	struct pmcx_meter *meter = this_cpu_ptr(pmcx_meters);
	struct connection *wanted = data;
	unsigned int slot;

	if (meter->online)
		pmcx_meter_settle();
	for (slot = PMCX_SLOT_CLOCK + 1; slot < PMCX_NR_SLOTS; slot++) {
		const bool live = meter->live & BIT(slot);
		struct perf_event *event;

		if (!(wanted->slots & BIT(slot))) {
			if (live)
				gauge_disconnect(meter, &meter->gauges[slot]);
			continue;
		}
		/* perf makes a pinned counter even on a full PMU, in the error state. */
		event = wanted->events[slot];
		if (!live && meter->online && (!event || event->state == PERF_EVENT_STATE_ACTIVE))
			gauge_connect(meter, &meter->gauges[slot], event);
	}
	wanted->slots = meter->live;
	/* The running task may have lived on another set's counters. */
	follow(meter, current);
}

/*
 * Has @cpu read exactly @slots, each from its one of @events; a slot without an
 * event counts context switches. Returns the slots that are now live.
 */
u32 pmcx_meter_connect(unsigned int cpu, u32 slots, struct perf_event *const *events)
{
	struct connection wanted = { slots, events };

	return smp_call_function_single(cpu, connect_here, &wanted, true) ? 0 : wanted.slots;
}

/* The clock stands still while the CPU is offline. */
void pmcx_meter_set_online(bool online)
{
	struct pmcx_meter *meter = this_cpu_ptr(pmcx_meters);
	struct pmcx_gauge *clock = &meter->gauges[PMCX_SLOT_CLOCK];
	struct connection none = {};

	if (online) {
		gauge_advance(clock, sched_clock());
		clock->offset -= clock->delta;
		meter->live = BIT(PMCX_SLOT_CLOCK);
	} else {
		connect_here(&none);
	}
	WRITE_ONCE(meter->online, online);
}

static struct pmcx_probe switch_probes[] = { PMCX_PROBE(sched_switch, switch_probe), {} };

int pmcx_meter_get_switches(struct pmcx_refusal *why)
{
	return pmcx_probes_get(switch_probes, why);
}

void pmcx_meter_put_switches(void)
{
	pmcx_probes_put(switch_probes);
}

int __init pmcx_meter_init(void)
{
	unsigned int cpu;

	pmcx_counter_mask = BIT_ULL(pmcx_cpuinfo.counter_bits) - 1;
	pmcx_meters = alloc_percpu(struct pmcx_meter);
	if (!pmcx_meters)
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		per_cpu_ptr(pmcx_meters, cpu)->inspection = IRQ_WORK_INIT_HARD(inspect_now);
	return 0;
}

void pmcx_meter_exit(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		irq_work_sync(&per_cpu_ptr(pmcx_meters, cpu)->inspection);
	free_percpu(pmcx_meters);
}
