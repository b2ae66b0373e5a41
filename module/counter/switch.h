/* SPDX-License-Identifier: GPL-2.0 */
/* What a context switch uses: the links from tasks and cgroups to accounts, and its CPU's state. */
#ifndef PMCX_SWITCH_H
#define PMCX_SWITCH_H

#include <linux/hashtable.h>
#include <linux/irq_work.h>
#include <linux/perf_event.h>
#include <linux/pmcx.h>
#include <linux/sched.h>
#include <linux/spinlock.h>

#define PMCX_LINK_BITS	14

/**
 * struct pmcx_link - one follower of one task or cgroup
 * @hash: changed under pmcx_links_lock, and read under RCU
 * @key: the task or the cgroup
 * @account: is charged for what that runs; NULL if nothing is
 */
struct pmcx_link {
	struct hlist_node hash;
	const void *key;
	struct pmcx_account *account;
};

extern raw_spinlock_t pmcx_links_lock;
extern struct hlist_head pmcx_links[1 << PMCX_LINK_BITS];

static inline struct hlist_head *pmcx_bucket(const void *key)
{
	return &pmcx_links[hash_ptr(key, PMCX_LINK_BITS)];
}

static __always_inline struct pmcx_link *pmcx_link_from(struct hlist_node __rcu **next,
							const void *key)
{
	struct hlist_node *node;

	for (; (node = rcu_dereference_raw(*next)); next = &hlist_next_rcu(node))
		if (container_of(node, struct pmcx_link, hash)->key == key)
			return container_of(node, struct pmcx_link, hash);
	return NULL;
}

/* Under RCU, or with interrupts off. A link may be removed meanwhile. */
#define pmcx_for_each_link(link, key)						\
	for (link = pmcx_link_from(&hlist_first_rcu(pmcx_bucket(key)), key); link;	\
	     link = pmcx_link_from(&hlist_next_rcu(&link->hash), key))

static inline void pmcx_link_add(struct pmcx_link *link, const void *key,
				 struct pmcx_account *account)
{
	lockdep_assert_held(&pmcx_links_lock);
	link->key = key;
	link->account = account;
	hlist_add_head_rcu(&link->hash, pmcx_bucket(key));
}

static inline void pmcx_link_del(struct pmcx_link *link)
{
	lockdep_assert_held(&pmcx_links_lock);
	hlist_del_rcu(&link->hash);
}

/* Each distinct event of the pool has one slot, the same on every CPU. */
#define PMCX_NR_SLOTS	32
#define PMCX_SLOT_CLOCK	0
#define PMCX_SLOT_NONE	PMCX_NR_SLOTS	/* is never live */

/**
 * struct pmcx_cpu_counter - one slot on one CPU
 * @next: among the CPU's live counters of its kind
 * @event: a core counter, or NULL
 * @source: the count of any other event
 * @last: the value at the last snapshot
 * @delta: what that added
 * @offset: added to @last, gives a total that outlasts counters
 * @missed: time without a counter, up to @died
 * @died: the clock when it last stopped being live
 * @overwrite: the number of the last one that hit it
 */
struct pmcx_cpu_counter {
	struct pmcx_cpu_counter *next;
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
 * struct pmcx_cpu_state - the pool's counters on one CPU
 * @counters: by slot
 * @hardware: the live counters that have an event
 * @software: the other live ones, but for the clock
 * @task: the current task, if an account is charged for it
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
struct pmcx_cpu_state {
	struct pmcx_cpu_counter counters[PMCX_SLOT_NONE + 1];
	struct pmcx_cpu_counter *hardware;
	struct pmcx_cpu_counter *software;
	const struct task_struct *task;
	const struct cgroup *cgroup;
	local64_t switches;
	u64 live;
	bool online;
	bool suspect;
	unsigned long overwritten;
	struct irq_work inspection;
};

extern struct pmcx_cpu_state __percpu *pmcx_cpu_states;
extern u64 pmcx_counter_mask;

/* On this CPU, with interrupts off. */
void pmcx_cpu_flush(void);
void pmcx_cpu_follow_current(void);
void pmcx_cpu_set_online(bool online);

/* From any context: has the counters checked soon, and gives up on @counters, by hw.idx. */
void pmcx_cpu_distrust(u64 counters);

/* The overflow handler of the pool's counters. */
void pmcx_cpu_reloaded(struct perf_event *event, struct perf_sample_data *data,
		       struct pt_regs *regs);

/* pmcx_cpu_flush(), as a function to call on other CPUs. */
void pmcx_cpu_flush_ipi(void *unused);

u32 pmcx_cpu_connect(unsigned int cpu, u32 slots, struct perf_event *const *events);

static inline u64 pmcx_cpu_clock(const struct pmcx_cpu_state *state)
{
	return state->counters[PMCX_SLOT_CLOCK].offset + state->counters[PMCX_SLOT_CLOCK].last;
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

/* Between these, context switches are counted and charged to accounts. */
int pmcx_switches_get(struct pmcx_refusal *why);
void pmcx_switches_put(void);

/* Cgroups are looked up only while this is not 0. */
extern atomic_t pmcx_cgroup_sets;

int pmcx_switch_init(void);
void pmcx_switch_exit(void);

/* For the cgroup_attach_task tracepoint. */
void pmcx_move_probe(void *data, struct cgroup *to, const char *path, struct task_struct *task,
		     bool threadgroup);

void pmcx_moves_init(void);
void pmcx_moves_exit(void);

#endif
