/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_METER_H
#define PMCX_METER_H

#include <linux/irq_work.h>
#include <linux/perf_event.h>
#include <linux/pmcx.h>

/* Each distinct event of the pool has one slot, the same on every CPU. */
#define PMCX_NR_SLOTS	32
#define PMCX_SLOT_CLOCK	0
#define PMCX_SLOT_NONE	PMCX_NR_SLOTS	/* is never live */

/**
 * struct pmcx_gauge - one slot on one CPU
 * @next: among the CPU's live gauges of its kind
 * @event: a core counter, or NULL
 * @source: the count of any other event
 * @last: the value at the last snapshot
 * @delta: what that added
 * @offset: added to @last, gives a total that outlasts counters
 * @missed: time without a counter, up to @died
 * @died: the clock when it last stopped being live
 * @overwrite: the number of the last one that hit it
 */
struct pmcx_gauge {
	struct pmcx_gauge *next;
	struct perf_event *event;
	local64_t *source;
	u64 last;
	u64 delta;
	u64 offset;
	u64 missed;
	u64 died;
	u64 overwrite;
};

/**
 * struct pmcx_meter - the pool's counters on one CPU
 * @gauges: by slot
 * @hardware: the live gauges that have an event
 * @software: the other live ones, but for the clock
 * @task: the current task, if a tally is charged for it
 * @cgroup: its cgroup when it was last looked at, likewise
 * @switches: seen by the probe
 * @live: the slots that count
 * @online: as far as the hotplug callbacks have got
 * @suspect: the PMU has been written since the last snapshot
 * @overwritten: the live slots that another tool has just written
 * @inspection: takes a snapshot as soon as interrupts are on
 *
 * Only its own CPU changes it, and but for the last three with interrupts off.
 */
struct pmcx_meter {
	struct pmcx_gauge gauges[PMCX_SLOT_NONE + 1];
	struct pmcx_gauge *hardware;
	struct pmcx_gauge *software;
	const struct task_struct *task;
	const struct cgroup *cgroup;
	local64_t switches;
	u64 live;
	bool online;
	bool suspect;
	unsigned long overwritten;
	struct irq_work inspection;
};

extern struct pmcx_meter __percpu *pmcx_meters;
extern u64 pmcx_counter_mask;

/* On this CPU, with interrupts off. */
void pmcx_meter_settle(void);
void pmcx_meter_follow_current(void);
void pmcx_meter_set_online(bool online);

/* From any context: has the counters checked soon, and gives up on @counters, by hw.idx. */
void pmcx_meter_distrust(u64 counters);

/* The overflow handler of the pool's counters. */
void pmcx_meter_reloaded(struct perf_event *event, struct perf_sample_data *data,
			 struct pt_regs *regs);

/* pmcx_meter_settle(), as a function to call on other CPUs. */
void pmcx_meter_settle_ipi(void *unused);

u32 pmcx_meter_connect(unsigned int cpu, u32 slots, struct perf_event *const *events);

static inline u64 pmcx_meter_clock(const struct pmcx_meter *meter)
{
	return meter->gauges[PMCX_SLOT_CLOCK].offset + meter->gauges[PMCX_SLOT_CLOCK].last;
}

/*
 * perf preloads a counter, so it gives only what has come since @prev, on top of
 * @count. At any point an NMI, even another counter's, may change the two.
 */
struct pmcx_preload {
	u64 count;
	u64 prev;
};

static __always_inline struct pmcx_preload pmcx_preload_begin(struct perf_event *event)
{
	struct pmcx_preload preload;

	preload.count = local64_read(&event->count);
	preload.prev = local64_read(&event->hw.prev_count);
	return preload;
}

static __always_inline bool pmcx_preload_retry(struct perf_event *event,
					       struct pmcx_preload preload)
{
	return unlikely(preload.prev != local64_read(&event->hw.prev_count) ||
			preload.count != local64_read(&event->count));
}

/* The slots that some task's set has claimed on any CPU. */
extern u64 pmcx_task_slots;

/* Between these, context switches are counted and charged to tallies. */
int pmcx_meter_get_switches(struct pmcx_refusal *why);
void pmcx_meter_put_switches(void);

/* Cgroups are looked up only while this is not 0. */
extern atomic_t pmcx_cgroup_sets;

int pmcx_meter_init(void);
void pmcx_meter_exit(void);

#endif
