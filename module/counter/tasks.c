// SPDX-License-Identifier: GPL-2.0
/* Sets that count one thread, or a process and all that it starts. */
#include <linux/slab.h>

#include "direct.h"
#include "page.h"
#include "set.h"
#include "tally.h"

/* Outside the pool, a thread's counters: by event, then by PMU. Its children inherit them. */
struct thread_counters {
	struct list_head node;
	unsigned int nr;
	struct perf_event *events[];
};

/**
 * struct task_scope - the state of such a set
 * @roster: its tasks
 * @tally: in the pool
 * @threads: outside it, a struct thread_counters for each that it began with
 */
struct task_scope {
	struct pmcx_roster roster;
	struct pmcx_tally *tally;
	struct list_head threads;
};

struct attachment {
	struct pmcx_set *set;
	bool on_exec;
	struct pmcx_refusal *why;
};

/* A task that is running has had no snapshot taken for it yet. */
static int attach_pooled(struct task_struct *task, void *data)
{
	const struct attachment *to = data;

	if (!to->on_exec && READ_ONCE(task->on_rq))
		smp_call_function_single(task_cpu(task), pmcx_meter_settle_ipi, NULL, true);
	return 0;
}

static void release_counters(struct thread_counters *thread)
{
	while (thread->nr)
		perf_event_release_kernel(thread->events[--thread->nr]);
	kfree(thread);
}

static int create_counters(const struct attachment *to, struct task_struct *task,
			   struct thread_counters *thread)
{
	const struct pmcx_set *set = to->set;
	struct perf_event_attr attr;
	struct perf_event *event;
	unsigned int i, pmu;

	for (i = 0; i < set->nr_events; i++) {
		for (pmu = 0; pmu < pmcx_event_pmus(&set->specs[i]); pmu++) {
			pmcx_event_task_attr(&attr, &set->specs[i], pmu);
			attr.inherit = set->target.scope == PMCX_SCOPE_PROCESS;
			attr.disabled = to->on_exec;
			attr.enable_on_exec = to->on_exec;

			event = pmcx_event_create(&attr, -1, task, NULL, NULL);
			if (event == ERR_PTR(-ESRCH))
				return -ESRCH;
			if (IS_ERR(event))
				return pmcx_event_refuse(PTR_ERR(event), i, to->why);
			thread->events[thread->nr++] = event;
		}
	}
	return 0;
}

static int attach_direct(struct task_struct *task, void *data)
{
	const struct attachment *to = data;
	struct task_scope *scope = to->set->state;
	struct thread_counters *thread;
	unsigned int i, nr = 0;
	int err;

	for (i = 0; i < to->set->nr_events; i++)
		nr += pmcx_event_pmus(&to->set->specs[i]);
	err = pmcx_object_charge(&to->set->object, PMCX_QUOTA_COUNTERS, nr, to->why);
	if (err)
		return err;

	thread = kzalloc(struct_size(thread, events, nr), GFP_KERNEL_ACCOUNT);
	if (!thread)
		return -ENOMEM;
	err = create_counters(to, task, thread);
	if (err)
		release_counters(thread);
	else
		list_add(&thread->node, &scope->threads);
	return err;
}

static int open_pooled(struct pmcx_set *set, u32 flags)
{
	struct task_scope *scope = set->state;
	struct pmcx_view *view = NULL;

	scope->tally = pmcx_tally_alloc(set->claim, set->target.scope == PMCX_SCOPE_THREAD);
	if (!scope->tally)
		return -ENOMEM;

	if (flags & PMCX_SET_USER_READ)
		view = pmcx_view_open(scope->tally, set->specs);
	if (IS_ERR(view))
		return PTR_ERR(view);
	set->view = view;
	scope->tally->view = view;
	return 0;
}

static int task_open(struct pmcx_set *set, const struct pmcx_set_open *request,
		     struct pmcx_refusal *why)
{
	struct attachment to = { set, request->header.flags & PMCX_SET_ON_EXEC, why };
	struct task_scope *scope = kzalloc(sizeof(*scope), GFP_KERNEL_ACCOUNT);
	int err;

	if (!scope)
		return -ENOMEM;
	INIT_LIST_HEAD(&scope->threads);
	set->state = scope;

	err = set->claim ? open_pooled(set, request->header.flags) : 0;
	err = err ?: pmcx_roster_init(&scope->roster, scope->tally,
				      set->target.scope == PMCX_SCOPE_PROCESS, why);
	if (err)
		return err;
	set->roster = &scope->roster;

	err = pmcx_target_attach(&set->target, set->object.client, set->roster, to.on_exec,
				 set->claim ? attach_pooled : attach_direct, &to, why);
	/* A task born meanwhile may have inherited only some of its parent's counters. */
	if (!set->claim && READ_ONCE(scope->roster.births))
		set->status |= PMCX_COUNT_MISSED;
	return err;
}

static bool runs_a_member(int cpu, void *roster)
{
	const struct task_struct *task = READ_ONCE(per_cpu_ptr(pmcx_meters, cpu)->task);

	return task && pmcx_roster_has(roster, task);
}

static bool is_own_thread(const struct pmcx_set *set)
{
	return set->target.task == current && set->target.scope == PMCX_SCOPE_THREAD;
}

static noinline void sync_pooled(struct pmcx_set *set, struct task_scope *scope)
{
	unsigned int cpu;

	on_each_cpu_cond(runs_a_member, pmcx_meter_settle_ipi, &scope->roster, true);
	pmcx_tally_read(scope->tally, set->top.cells);
	if (scope->tally->cpu_sums)
		for_each_possible_cpu(cpu)
			pmcx_tally_add_cpu(scope->tally, cpu, set->top.cells);
}

static struct pmcx_totals read_counter(const struct pmcx_set *set, struct perf_event *event)
{
	struct pmcx_totals totals;
	bool done = false;

	if (is_own_thread(set)) {
		local_irq_disable();
		done = pmcx_direct_read_here(event, &totals);
		local_irq_enable();
	}
	return done ? totals : pmcx_direct_read(event);
}

static noinline void sync_direct(struct pmcx_set *set, struct task_scope *scope)
{
	struct pmcx_cell *cells = set->top.cells;
	struct thread_counters *thread;
	unsigned int i, pmu;

	for (i = 0; i < set->nr_events; i++)
		cells[i].raw = (struct pmcx_totals){};

	list_for_each_entry(thread, &scope->threads, node) {
		struct perf_event *const *event = thread->events;

		for (i = 0; i < set->nr_events; i++) {
			const unsigned int last = pmcx_event_pmus(&set->specs[i]) - 1;
			struct pmcx_totals sum = read_counter(set, event[last]);

			/*
			 * What one type of core missed, another has counted. The time is
			 * that of the counter made last and read first, when all were on.
			 */
			for (pmu = 0; pmu < last; pmu++) {
				const struct pmcx_totals other = read_counter(set, event[pmu]);

				sum.value += other.value;
				sum.missed -= min(sum.missed, other.enabled - other.missed);
			}
			pmcx_totals_add(&cells[i].raw, &sum);
			event += last + 1;
		}
		cond_resched();
	}
}

static void task_sync(struct pmcx_set *set)
{
	struct task_scope *scope = set->state;

	if (!scope->tally) {
		sync_direct(set, scope);
	} else if (is_own_thread(set)) {
		local_irq_disable();
		pmcx_meter_settle();
		if (set->view)
			pmcx_page_enter(current);
		local_irq_enable();
		pmcx_tally_read(scope->tally, set->top.cells);
	} else {
		sync_pooled(set, scope);
	}
	set->status |= READ_ONCE(scope->roster.status);
}

static void task_close(struct pmcx_set *set)
{
	struct task_scope *scope = set->state;
	struct thread_counters *thread, *next;

	if (!set->roster)
		return;
	pmcx_roster_destroy(set->roster);
	list_for_each_entry_safe(thread, next, &scope->threads, node) {
		release_counters(thread);
		cond_resched();
	}
}

static void task_free(struct pmcx_set *set)
{
	struct task_scope *scope = set->state;

	if (scope)
		pmcx_tally_free(scope->tally);
	kfree(scope);
}

const struct pmcx_scope_ops pmcx_task_scope = {
	.open	= task_open,
	.sync	= task_sync,
	.close	= task_close,
	.free	= task_free,
};
