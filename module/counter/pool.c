// SPDX-License-Identifier: GPL-2.0
/*
 * The pool: on each CPU, one pinned perf counter for each distinct event that
 * some set has claimed there. Pinned counters outrank all others in perf, so
 * the pool keeps to a budget.
 */
#include <linux/kthread.h>
#include <linux/slab.h>

#include "core/compat.h"
#include "core/cpuinfo.h"
#include "core/power.h"
#include "core/request.h"
#include "counter/counter.h"
#include "counter/event.h"
#include "counter/overwrite.h"
#include "counter/pool.h"
#include "counter/switch.h"

#define CREATE_TRACE_POINTS
#include "counter/trace.h"

/* One for the NMI watchdog, and one for perf or KVM. */
#define COUNTERS_LEFT	2

/* perf does not tell when others give their counters back. */
#define RETRY_DELAY	HZ

/**
 * struct pool_counter - one event on one CPU
 * @event: NULL while it does not run, and for context switches
 * @users: claims
 * @err: why it does not run
 * @weight: general counters that it takes
 */
struct pool_counter {
	struct perf_event *event;
	unsigned int users;
	s16 err;
	u16 weight;
};

struct pool_entry {
	struct pmcx_spec spec;
	unsigned int users;
	unsigned int followers;	/* the users that are for tasks */
	struct pool_counter counters[];
};

/* Guards everything below. */
static DEFINE_MUTEX(pmcx_pool_lock);
static struct pool_entry *entries[PMCX_NR_SLOTS];
static unsigned long used_slots;
static LIST_HEAD(claims);
static u32 site_budget = PMCX_DEFAULT_BUDGET;
static bool pool_asleep;

/*
 * Counts are lost until a repair has run. The scheduler wakes a real-time thread on a
 * CPU where it can run at once; a workqueue's may wait behind the counted task.
 */
static struct kthread_worker *repairer;
static struct kthread_work repair_work;
static struct kthread_delayed_work retry_work;
static struct irq_work repair_irq;

#define for_each_slot(slot, slots)						\
	for (unsigned long __rest = (slots) & ~BIT(PMCX_SLOT_CLOCK);		\
	     __rest && ((slot) = __ffs(__rest), true); __rest &= __rest - 1)

static unsigned int budget(void)
{
	if (site_budget != PMCX_DEFAULT_BUDGET)
		return min(site_budget, pmcx_cpuinfo.counters);
	return max_t(int, pmcx_cpuinfo.counters - COUNTERS_LEFT, 0);
}

static u32 live_slots(unsigned int cpu)
{
	return READ_ONCE(per_cpu_ptr(pmcx_cpu_states, cpu)->live) & ~BIT(PMCX_SLOT_CLOCK);
}

/* The general counters that an event takes, if it does not get a fixed one. */
static unsigned int weight_of(const struct pmcx_spec *spec)
{
	if (spec->kind != PMCX_KIND_CORE)
		return 0;
	return spec->event.type == PERF_TYPE_RAW && pmcx_amd_needs_merge(spec->event.config) ?
	       2 : 1;
}

static int counter_create(const struct pmcx_spec *spec, struct pool_counter *counter,
			  unsigned int cpu, unsigned int room)
{
	const struct pmcx_overflow reload = {
		.period		= pmcx_longest_period(),
		.handler	= pmcx_cpu_reloaded,
	};
	struct perf_event_attr attr;
	struct perf_event *event;

	if (spec->kind == PMCX_KIND_SWITCHES)
		return 0;
	if (spec->only_pmu && spec->only_pmu != pmcx_core_pmu_of(cpu))
		return -ENOENT;
	/* Even for a moment, a pinned counter too many can end a KVM guest's for good. */
	if (weight_of(spec) > room &&
	    !pmcx_intel_fixed_is_free(cpu, pmcx_intel_fixed_counter(&spec->event)))
		return -ENOSPC;

	pmcx_event_cpu_attr(&attr, spec);
	attr.pinned = 1;
	event = pmcx_event_create(&attr, cpu, NULL, spec->kind == PMCX_KIND_CORE ? &reload : NULL);
	if (IS_ERR(event))
		return PTR_ERR(event);

	trace_counter(cpu, spec->event.type, spec->event.config, true);
	counter->event = event;
	counter->weight = event->hw.idx >= INTEL_PMC_IDX_FIXED ? 0 : weight_of(spec);
	return counter->weight > room ? -ENOSPC : 0;
}

/* Releases the counters of @cpu that are not among @keep, which it no longer reads. */
static void release_others(unsigned int cpu, u32 keep)
{
	unsigned int slot;

	for_each_slot(slot, used_slots & ~keep) {
		struct pool_counter *counter = &entries[slot]->counters[cpu];
		const struct pmcx_event *event = &entries[slot]->spec.event;

		if (!counter->event)
			continue;
		perf_event_release_kernel(counter->event);
		trace_counter(cpu, event->type, event->config, false);
		counter->event = NULL;
		counter->weight = 0;
	}
}

/* Makes @cpu run what is claimed there, as far as the budget goes. What runs has priority. */
static void update_cpu(unsigned int cpu)
{
	const bool usable = !pool_asleep && READ_ONCE(per_cpu_ptr(pmcx_cpu_states, cpu)->online);
	struct perf_event *events[PMCX_NR_SLOTS];
	u32 live = live_slots(cpu), claimed = 0, run = 0, hopeful = 0;
	unsigned int slot, room = budget();

	for_each_slot(slot, used_slots) {
		const struct pool_counter *counter = &entries[slot]->counters[cpu];

		if (!usable || !counter->users)
			continue;
		claimed |= BIT(slot);
		if ((live & BIT(slot)) && counter->weight <= room) {
			room -= counter->weight;
			events[slot] = counter->event;
			run |= BIT(slot);
		}
	}
	if (run != live)
		run = pmcx_cpu_connect(cpu, run, events) & ~BIT(PMCX_SLOT_CLOCK);
	release_others(cpu, run);

	live = run;
	for_each_slot(slot, claimed & ~live) {
		struct pool_counter *counter = &entries[slot]->counters[cpu];
		const int err = counter_create(&entries[slot]->spec, counter, cpu, room);

		/* If it was made and still does not run, others have all the counters. */
		counter->err = err ?: -ENOSPC;
		if (err != -ENOSPC && err != -ENOENT)
			hopeful |= BIT(slot);
		if (err)
			continue;
		room -= counter->weight;
		events[slot] = counter->event;
		run |= BIT(slot);
	}
	if (run != live)
		run = pmcx_cpu_connect(cpu, run, events);
	release_others(cpu, run);
	if (hopeful & ~run)
		kthread_queue_delayed_work(repairer, &retry_work, RETRY_DELAY);
	cond_resched();
}

static void hold_cpu(struct pmcx_claim *claim, unsigned int cpu)
{
	unsigned int slot;

	cpumask_set_cpu(cpu, claim->cpus);
	for_each_slot(slot, claim->slots)
		entries[slot]->counters[cpu].users++;
}

static void update_all(void)
{
	struct pmcx_claim *claim;
	unsigned int cpu;

	lockdep_assert_held(&pmcx_pool_lock);
	if (used_slots)
		pmcx_cores_update();
	list_for_each_entry(claim, &claims, node)
		for_each_cpu_and(cpu, claim->wanted, claim->allowed)
			if (!cpumask_test_cpu(cpu, claim->cpus))
				hold_cpu(claim, cpu);
	for_each_possible_cpu(cpu)
		update_cpu(cpu);
}

static int find_slot(const struct pmcx_spec *spec)
{
	unsigned int slot;

	if (spec->kind == PMCX_KIND_CLOCK || spec->kind >= PMCX_KIND_UNCORE)
		return PMCX_SLOT_CLOCK;
	for_each_slot(slot, used_slots)
		if (!memcmp(&entries[slot]->spec.event, &spec->event, sizeof(spec->event)))
			return slot;

	slot = ffz(used_slots | BIT(PMCX_SLOT_CLOCK));
	if (slot >= PMCX_NR_SLOTS)
		return -ENOSPC;
	entries[slot] = kvzalloc(struct_size(entries[slot], counters, nr_cpu_ids), GFP_KERNEL);
	if (!entries[slot])
		return -ENOMEM;
	entries[slot]->spec = *spec;
	__set_bit(slot, &used_slots);
	return slot;
}

static void drop_cpu(struct pmcx_claim *claim, unsigned int cpu)
{
	bool unused = false;
	unsigned int slot;

	cpumask_clear_cpu(cpu, claim->cpus);
	for_each_slot(slot, claim->slots)
		unused |= !--entries[slot]->counters[cpu].users;
	if (unused)
		update_cpu(cpu);
}

static void drop_claim(struct pmcx_claim *claim)
{
	unsigned int cpu, slot;

	for_each_cpu(cpu, claim->cpus)
		drop_cpu(claim, cpu);
	for_each_slot(slot, claim->slots) {
		entries[slot]->followers -= claim->follows;
		if (!entries[slot]->followers)
			WRITE_ONCE(pmcx_task_slots, pmcx_task_slots & ~BIT(slot));
		if (--entries[slot]->users)
			continue;
		__clear_bit(slot, &used_slots);
		kvfree(entries[slot]);
	}
}

static int claim_slots(struct pmcx_claim *claim, const struct pmcx_spec *specs, unsigned int nr,
		       struct pmcx_refusal *why)
{
	unsigned int i;

	claim->slots = 0;
	for (i = 0; i < nr; i++) {
		const int slot = find_slot(&specs[i]);

		if (slot < 0)
			return pmcx_event_refuse(slot, i, why);
		if (slot != PMCX_SLOT_CLOCK && !(claim->slots & BIT(slot))) {
			entries[slot]->users++;
			entries[slot]->followers += claim->follows;
		}
		claim->slots |= BIT(slot);
		claim->slot_of[i] = slot;
	}
	if (claim->follows)
		WRITE_ONCE(pmcx_task_slots, pmcx_task_slots | claim->slots);
	return 0;
}

/* A CPU that is offline, or is of the wrong type for an event, only marks the counts. */
static int claim_cpu(struct pmcx_claim *claim, unsigned int cpu, struct pmcx_refusal *why)
{
	const struct pmcx_cpu_state *state = per_cpu_ptr(pmcx_cpu_states, cpu);
	const unsigned int epoch = pmcx_cpu_epoch(cpu);
	unsigned int slot;

	hold_cpu(claim, cpu);
	if (!(claim->slots & ~READ_ONCE(state->live)) || pool_asleep || !READ_ONCE(state->online))
		return 0;

	update_cpu(cpu);
	for_each_slot(slot, claim->slots & ~live_slots(cpu)) {
		const int err = entries[slot]->counters[cpu].err;
		const u8 *first = memchr(claim->slot_of, slot, claim->nr_sums);

		if (READ_ONCE(state->online) && epoch == pmcx_cpu_epoch(cpu) &&
		    !(err == -ENOENT && entries[slot]->spec.only_pmu))
			return pmcx_event_refuse(err, first - claim->slot_of, why);
	}
	return 0;
}

struct pmcx_claim *pmcx_claim_alloc(const struct pmcx_spec *specs, unsigned int nr)
{
	struct pmcx_claim *claim = kzalloc(sizeof(*claim) + 3 * cpumask_size(), GFP_KERNEL_ACCOUNT);
	unsigned int i;

	if (!claim)
		return NULL;
	claim->allowed = (void *)(claim + 1);
	claim->cpus = (void *)claim->allowed + cpumask_size();
	claim->wanted = (void *)claim->cpus + cpumask_size();
	claim->follows = true;
	claim->slots = BIT_ULL(PMCX_SLOT_NONE);
	for (i = 0; i < nr; i++) {
		claim->only_pmus[i] = specs[i].only_pmu;
		claim->slot_of[i] = PMCX_SLOT_NONE;
	}
	claim->slot_of[nr] = PMCX_SLOT_CLOCK;
	claim->nr_sums = nr + 1;
	return claim;
}

/* The reason is PMCX_REASON_NO_COUNTER if the events do not fit. */
struct pmcx_claim *pmcx_pool_claim(const struct pmcx_spec *specs, unsigned int nr,
				   const struct cpumask *cpus, const struct cpumask *follow,
				   struct pmcx_refusal *why)
{
	struct pmcx_claim *claim = pmcx_claim_alloc(specs, nr);
	unsigned int cpu;
	int err;

	if (!claim)
		return ERR_PTR(-ENOMEM);
	claim->follows = follow;
	cpumask_copy(claim->allowed, follow ?: cpus);
	cpumask_copy(claim->wanted, cpus);

	mutex_lock(&pmcx_pool_lock);
	err = claim_slots(claim, specs, nr, why);
	for_each_cpu_and(cpu, cpus, claim->allowed)
		err = err ?: claim_cpu(claim, cpu, why);
	claim->overwrite = pmcx_last_overwrite();
	if (err)
		drop_claim(claim);
	else
		list_add(&claim->node, &claims);
	mutex_unlock(&pmcx_pool_lock);

	if (!err)
		return claim;
	kfree(claim);
	return ERR_PTR(err);
}

void pmcx_pool_confine(struct pmcx_claim *claim, const struct cpumask *allowed)
{
	unsigned int cpu;

	mutex_lock(&pmcx_pool_lock);
	cpumask_and(claim->allowed, claim->allowed, allowed);
	for_each_cpu(cpu, claim->cpus)
		if (!cpumask_test_cpu(cpu, allowed))
			drop_cpu(claim, cpu);
	mutex_unlock(&pmcx_pool_lock);
}

/* The claim is for kfree(), an RCU grace period later. */
void pmcx_pool_release(struct pmcx_claim *claim)
{
	mutex_lock(&pmcx_pool_lock);
	list_del(&claim->node);
	drop_claim(claim);
	mutex_unlock(&pmcx_pool_lock);
}

void pmcx_pool_set_budget(u32 counters)
{
	mutex_lock(&pmcx_pool_lock);
	site_budget = counters;
	update_all();
	mutex_unlock(&pmcx_pool_lock);
}

void pmcx_pool_info(struct pmcx_info *info)
{
	unsigned int cpu, slot;

	mutex_lock(&pmcx_pool_lock);
	info->pool_budget = budget();
	for_each_online_cpu(cpu) {
		u32 used = 0;

		for_each_slot(slot, used_slots)
			used += entries[slot]->counters[cpu].weight;
		info->pool_used = max(info->pool_used, used);
	}
	mutex_unlock(&pmcx_pool_lock);
}

static void repair(struct kthread_work *work)
{
	mutex_lock(&pmcx_pool_lock);
	update_all();
	mutex_unlock(&pmcx_pool_lock);
}

static void queue_repair(struct irq_work *work)
{
	kthread_queue_work(repairer, &repair_work);
}

void pmcx_pool_request_repair(void)
{
	irq_work_queue(&repair_irq);
}

/* Asks for counters on @cpu. Returns false if the claim has no business there. */
bool pmcx_claim_extend(struct pmcx_claim *claim, unsigned int cpu)
{
	if (cpumask_test_cpu(cpu, claim->wanted))
		return true;
	if (cpumask_test_cpu(cpu, claim->allowed)) {
		cpumask_set_cpu(cpu, claim->wanted);
		pmcx_pool_request_repair();
	}
	return claim->follows;
}

static void power_changed(struct pmcx_power_notifier *notifier, bool asleep)
{
	mutex_lock(&pmcx_pool_lock);
	pool_asleep = asleep;
	update_all();
	mutex_unlock(&pmcx_pool_lock);
}

static struct pmcx_power_notifier pool_notifier;

int __init pmcx_pool_init(void)
{
	repairer = kthread_create_worker(0, "pmcx_pool");
	if (IS_ERR(repairer))
		return PTR_ERR(repairer);
	sched_set_fifo_low(repairer->task);
	/* Newer kernels leave it asleep. */
	wake_up_process(repairer->task);

	kthread_init_work(&repair_work, repair);
	kthread_init_delayed_work(&retry_work, repair);
	repair_irq = IRQ_WORK_INIT_HARD(queue_repair);
	pmcx_power_register(&pool_notifier, power_changed);
	return 0;
}

void pmcx_pool_exit(void)
{
	pmcx_power_unregister(&pool_notifier);
	irq_work_sync(&repair_irq);
	kthread_cancel_delayed_work_sync(&retry_work);
	kthread_destroy_worker(repairer);
}
