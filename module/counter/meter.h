/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_METER_H
#define PMCX_METER_H

#include <linux/perf_event.h>
#include <linux/pmcx.h>

/* Each distinct event of the pool has one slot, the same on every CPU. */
#define PMCX_NR_SLOTS	32
#define PMCX_SLOT_CLOCK	0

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
 *
 * Only its own CPU changes it, with interrupts off.
 */
struct pmcx_meter {
	struct pmcx_gauge gauges[PMCX_NR_SLOTS];
	struct pmcx_gauge *hardware;
	struct pmcx_gauge *software;
	const struct task_struct *task;
	const struct cgroup *cgroup;
	local64_t switches;
	u32 live;
	bool online;
};

extern struct pmcx_meter __percpu *pmcx_meters;
extern u64 pmcx_counter_mask;

/* On this CPU, with interrupts off. */
void pmcx_meter_settle(void);
void pmcx_meter_follow_current(void);
void pmcx_meter_set_online(bool online);

/* pmcx_meter_settle(), as a function to call on other CPUs. */
void pmcx_meter_settle_ipi(void *unused);

u32 pmcx_meter_connect(unsigned int cpu, u32 slots, struct perf_event *const *events);

static inline u64 pmcx_meter_clock(const struct pmcx_meter *meter)
{
	return meter->gauges[PMCX_SLOT_CLOCK].offset + meter->gauges[PMCX_SLOT_CLOCK].last;
}

/* Between these, context switches are counted and charged to tallies. */
int pmcx_meter_get_switches(struct pmcx_refusal *why);
void pmcx_meter_put_switches(void);

/* Cgroups are looked up only while this is not 0. */
extern atomic_t pmcx_cgroup_sets;

int pmcx_meter_init(void);
void pmcx_meter_exit(void);

#endif
