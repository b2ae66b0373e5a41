/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_SET_H
#define PMCX_SET_H

#include "core/object.h"
#include "core/power.h"
#include "counter/event.h"
#include "counter/line.h"
#include "counter/pool.h"
#include "counter/progress.h"
#include "counter/roster.h"
#include "counter/target.h"

struct pmcx_set;

/**
 * struct pmcx_scope_ops - one way to get a set's totals
 * @open: makes the set's lines and starts counting for them
 * @sync: brings every line's raw totals up to date
 * @power: as struct pmcx_power_notifier's update; optional
 * @close: stops counting; follows even an @open that failed
 * @free: frees what meters may have seen, an RCU grace period after @close
 *
 * @sync and @power are called with the set locked.
 */
struct pmcx_scope_ops {
	int (*open)(struct pmcx_set *set, const struct pmcx_set_open *request,
		    struct pmcx_refusal *why);
	void (*sync)(struct pmcx_set *set);
	void (*power)(struct pmcx_set *set, bool asleep);
	void (*close)(struct pmcx_set *set);
	void (*free)(struct pmcx_set *set);
};

extern const struct pmcx_scope_ops pmcx_task_scope, pmcx_cpu_scope, pmcx_cgroup_scope;

/**
 * struct pmcx_set - a counter set
 * @lock: serialises reading, starting and stopping
 * @ops: its scope's
 * @state: the scope's own
 * @lines: @top, and those below it
 * @status: PMCX_COUNT_* marks for every count
 * @started: raw totals go into the results: it is @wanted, and not @asleep
 * @wanted: the user has started it
 * @asleep: the machine is being suspended
 * @revoked: the scope is closed
 * @follows_switches: it holds the context switch probe
 * @follows_writes: it holds the probe for overwrites
 * @on_exec: it counts a process from its next exec
 * @tables: how many have been made
 * @delivered: the number of a table that has reached the user
 * @claim: on the pool, or NULL outside it
 * @view: for reading without a system call, or NULL
 * @top: row 0
 * @progress: of its totals
 * @roster: of a task scope
 * @rights: all PMCX_RIGHT_* that it needs
 * @target: whose events it counts
 * @object: lends it rights and quota; its descriptor's or its sampler's
 * @overflow: of its counters, or NULL
 * @watch: for hotplug and suspend, once it counts
 * @rcu: to free it
 * @nr_events: in @specs
 * @specs: its events
 */
struct pmcx_set {
	struct mutex lock;	/* guards lines, status, the flags, and tables */
	const struct pmcx_scope_ops *ops;
	void *state;
	struct list_head lines;
	u32 status;
	bool started;
	bool wanted;
	bool asleep;
	bool revoked;
	bool follows_switches;
	bool follows_writes;
	bool on_exec;
	u64 tables;
	u64 delivered;
	struct pmcx_claim *claim;
	struct pmcx_view *view;
	struct pmcx_line top;
	struct pmcx_progress progress;
	struct pmcx_roster *roster;
	u32 rights;
	struct pmcx_target target;
	struct pmcx_object *object;
	const struct pmcx_overflow *overflow;
	struct pmcx_power_notifier watch;
	struct rcu_head rcu;
	unsigned int nr_events;
	struct pmcx_spec specs[];
};

/*
 * Between the first two, the caller may look at the events and the target, and set
 * @overflow for a set outside the pool. Whether it begins or not, it is destroyed.
 */
struct pmcx_set *pmcx_set_create(struct pmcx_object *object, const struct pmcx_set_open *request,
				 struct pmcx_refusal *why);
int pmcx_set_begin(struct pmcx_set *set, const struct pmcx_set_open *request,
		   struct pmcx_refusal *why);
void pmcx_set_shut(struct pmcx_set *set);
void pmcx_set_destroy(struct pmcx_set *set);

int pmcx_set_run(struct pmcx_set *set, bool started);
bool pmcx_set_allowed(const struct pmcx_set *set);
void pmcx_set_confine(struct pmcx_set *set);
int pmcx_set_follow_switches(struct pmcx_set *set, struct pmcx_refusal *why);
bool pmcx_set_may_rdpmc(const struct pmcx_set *set);
void pmcx_set_read_merged(struct pmcx_set *set, struct pmcx_count *count);

static inline bool pmcx_set_is_own_thread(const struct pmcx_set *set)
{
	return set->target.task == current && set->target.scope == PMCX_SCOPE_THREAD;
}

static inline __poll_t pmcx_set_poll(const struct pmcx_set *set, struct file *file,
				     poll_table *wait)
{
	return set->roster ? pmcx_roster_poll(set->roster, file, wait) : 0;
}

/* Those that have a descriptor. */
extern atomic_t pmcx_nr_sets;

#endif
