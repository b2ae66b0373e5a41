// SPDX-License-Identifier: GPL-2.0
/*
 * Following tasks through fork, exec and exit. A probe cannot wait for memory, and
 * on PREEMPT_RT cannot ask for it at all. So new members come from a reserve, which
 * each fork tops up if it can, and a worker otherwise.
 */
#include <linux/slab.h>
#include <trace/events/sched.h>
#include <trace/events/task.h>

#include "core/compat.h"
#include "core/deferred.h"
#include "core/object.h"
#include "counter/meter.h"
#include "counter/overwrite.h"
#include "counter/page.h"
#include "counter/probe.h"
#include "counter/roster.h"
#include "counter/table.h"

/* A fork takes one member for each roster that has the parent. */
#define RESERVE_BASE		512
#define RESERVE_PER_ROSTER	32

/* One task on one roster, under pmcx_table_lock. It holds no reference. */
struct pmcx_member {
	struct pmcx_link link;
	struct pmcx_roster *roster;
	struct list_head node;
	struct rcu_head rcu;
	bool paid;
};

#define to_member(l)	container_of(l, struct pmcx_member, link)

/* Under pmcx_table_lock. */
static LIST_HEAD(reserve);
static unsigned int nr_reserved, nr_inheriting;

static DECLARE_WAIT_QUEUE_HEAD(roster_emptied);

static unsigned int reserve_wanted(void)
{
	return RESERVE_BASE + RESERVE_PER_ROSTER * READ_ONCE(nr_inheriting);
}

static int reserve_fill(gfp_t gfp)
{
	struct pmcx_member *member;

	while (READ_ONCE(nr_reserved) < reserve_wanted()) {
		member = kmalloc(sizeof(*member), gfp);
		if (!member)
			return -ENOMEM;
		raw_spin_lock_irq(&pmcx_table_lock);
		list_add(&member->node, &reserve);
		nr_reserved++;
		raw_spin_unlock_irq(&pmcx_table_lock);
	}
	return 0;
}

static void refill(struct work_struct *work)
{
	reserve_fill(GFP_KERNEL);
}

static void kick_pollers(struct irq_work *work)
{
	wake_up_all(&roster_emptied);
}

static struct pmcx_deferred refill_kick;
static DEFINE_IRQ_WORK(pollers_kick, kick_pollers);

/* The last quarter is for the pool, which users without a grant must not starve. */
static struct pmcx_member *reserve_take(const struct pmcx_roster *roster)
{
	const unsigned int wanted = reserve_wanted();
	struct pmcx_member *member;

	if (nr_reserved < wanted - wanted / 8)
		pmcx_defer(&refill_kick);
	if (nr_reserved <= (roster->tally ? 0 : wanted / 4))
		return NULL;

	member = list_first_entry(&reserve, struct pmcx_member, node);
	list_del(&member->node);
	nr_reserved--;
	return member;
}

static void join(struct pmcx_roster *roster, struct pmcx_member *member,
		 const struct task_struct *task, struct pmcx_tally *tally)
{
	member->roster = roster;
	member->paid = false;
	list_add(&member->node, &roster->members);
	pmcx_link_add(&member->link, task, tally);
}

static bool join_by_birth(struct pmcx_roster *roster, const struct task_struct *task,
			  struct pmcx_tally *tally)
{
	struct pmcx_member *member = reserve_take(roster);

	if (!member)
		return false;
	join(roster, member, task, tally);
	if (!roster->payer)
		return true;
	member->paid = pmcx_object_take(roster->payer, PMCX_QUOTA_INHERITED, roster->nr_counters);
	return member->paid;
}

static void leave(struct pmcx_member *member)
{
	const struct pmcx_roster *roster = member->roster;

	if (member->paid)
		pmcx_object_give(roster->payer, PMCX_QUOTA_INHERITED, roster->nr_counters);
	pmcx_link_del(&member->link);
	list_del(&member->node);
	kfree_rcu(member, rcu);
	if (list_empty(&roster->members) && wq_has_sleeper(&roster_emptied))
		irq_work_queue(&pollers_kick);
}

/* NULL stands for any roster. */
bool pmcx_roster_has(const struct pmcx_roster *roster, const struct task_struct *task)
{
	struct pmcx_link *link;
	bool found = false;

	rcu_read_lock();
	pmcx_for_each_link(link, task)
		found |= !roster || to_member(link)->roster == roster;
	rcu_read_unlock();
	return found;
}

void pmcx_rosters_overwritten(void)
{
	const void *task = current;
	struct pmcx_link *link;

	pmcx_for_each_link(link, task)
		WRITE_ONCE(to_member(link)->roster->overwritten, true);
}

static bool current_is_followed(void)
{
	/* Orders PF_EXITING, or the new child, against pmcx_roster_add(). */
	smp_mb();
	return pmcx_roster_has(NULL, current);
}

/* sched_process_fork would miss io_uring's workers. */
static void newtask_probe(void *data, PMCX_NEWTASK_PROTO)
{
	struct pmcx_link *parent;
	unsigned long flags;
	bool attached;

	if (!current_is_followed())
		return;
	if (!IS_ENABLED(CONFIG_PREEMPT_RT))
		reserve_fill(GFP_NOWAIT | __GFP_NOWARN);

	raw_spin_lock_irqsave(&pmcx_table_lock, flags);
	attached = pmcx_roster_has(NULL, task);
	pmcx_for_each_link(parent, current) {
		struct pmcx_roster *roster = to_member(parent)->roster;

		if (!roster->inherit)
			continue;
		roster->births++;
		if ((attached && pmcx_roster_has(roster, task)) ||
		    join_by_birth(roster, task, parent->tally))
			continue;
		roster->status |= PMCX_COUNT_MISSED;
		if (roster->payer)
			pmcx_defer(roster->overdrawn);
	}
	raw_spin_unlock_irqrestore(&pmcx_table_lock, flags);
}

/* An exec names its task just after it has enabled perf's counters. */
static void rename_probe(void *data, struct task_struct *task, const char *name)
{
	struct pmcx_link *link;
	unsigned long flags;

	if (!current->in_execve || !current_is_followed())
		return;

	raw_spin_lock_irqsave(&pmcx_table_lock, flags);
	pmcx_meter_settle();
	pmcx_for_each_link(link, task)
		WRITE_ONCE(link->tally, to_member(link)->roster->tally);
	pmcx_meter_follow_current();
	raw_spin_unlock_irqrestore(&pmcx_table_lock, flags);
}

/* With interrupts off. Takes no lock, since a kprobe may run like an NMI. */
static void stop_charging(const struct task_struct *task)
{
	struct pmcx_link *link;

	pmcx_check_halted(NULL);
	if (!this_cpu_read(pmcx_meters->task))
		return;
	pmcx_meter_settle();
	/* A later thread may get this one's stack, and take the page for its own. */
	pmcx_pages_void(task);
	pmcx_for_each_link(link, task)
		WRITE_ONCE(link->tally, NULL);
	pmcx_meter_follow_current();
}

static void leave_all(const struct task_struct *task, u32 status)
{
	struct pmcx_link *link;
	unsigned long flags;

	raw_spin_lock_irqsave(&pmcx_table_lock, flags);
	stop_charging(task);
	pmcx_for_each_link(link, task) {
		to_member(link)->roster->status |= status;
		leave(to_member(link));
	}
	raw_spin_unlock_irqrestore(&pmcx_table_lock, flags);
}

static void exec_probe(void *data, struct task_struct *task, pid_t old_pid,
		       struct linux_binprm *bprm)
{
	/* The test by which perf has just dropped the task's counters. */
	if (current_is_followed() && !pmcx_task_dumpable(task))
		leave_all(task, PMCX_COUNT_PRIVILEGED);
}

static void exit_probe(void *data, PMCX_EXIT_PROTO)
{
	if (current_is_followed())
		leave_all(task, 0);
}

static int perf_exit_probe(struct kprobe *kprobe, struct pt_regs *regs)
{
	unsigned long flags;

	local_irq_save(flags);
	if (current_is_followed())
		stop_charging(current);
	local_irq_restore(flags);
	return 0;
}

static struct kprobe perf_exit_kprobe = { .pre_handler = perf_exit_probe };
static bool sees_exits __ro_after_init = !PMCX_EXIT_TRACED_LATE;

bool pmcx_roster_sees_exits(void)
{
	return sees_exits;
}

static struct pmcx_probe task_probes[] = {
	PMCX_PROBE(task_newtask, newtask_probe),
	PMCX_PROBE(sched_process_exec, exec_probe),
	PMCX_PROBE(sched_process_exit, exit_probe),
	{}
};

/* A tally starts and stops where perf's counters do. The second gets a name if it is needed. */
static struct pmcx_probe tally_probes[] = {
	PMCX_PROBE(task_rename, rename_probe),
	{ .kprobe = &perf_exit_kprobe },
	{}
};

static unsigned int paid_counters(const struct task_struct *task)
{
	struct pmcx_link *link;
	unsigned int nr = 0;

	pmcx_for_each_link(link, task)
		if (to_member(link)->roster->payer)
			nr += to_member(link)->roster->nr_counters;
	return nr;
}

int pmcx_roster_add(struct pmcx_roster *roster, struct task_struct *task, bool on_exec)
{
	struct pmcx_member *member = kmalloc(sizeof(*member), GFP_KERNEL_ACCOUNT);
	int err = 0;

	if (!member)
		return -ENOMEM;

	raw_spin_lock_irq(&pmcx_table_lock);
	if (pmcx_roster_has(roster, task))
		err = -EEXIST;
	else if (roster->payer &&
		 paid_counters(task) + roster->nr_counters > PMCX_MAX_THREAD_COUNTERS)
		err = -EDQUOT;
	if (err) {
		raw_spin_unlock_irq(&pmcx_table_lock);
		kfree(member);
		return err;
	}

	join(roster, member, task, on_exec ? NULL : roster->tally);
	/* Either exit_probe() sees the member, or this sees PF_EXITING. */
	smp_mb();
	if (READ_ONCE(task->flags) & PF_EXITING) {
		leave(member);
		err = -ESRCH;
	}
	raw_spin_unlock_irq(&pmcx_table_lock);
	return err;
}

__poll_t pmcx_roster_poll(struct pmcx_roster *roster, struct file *file, poll_table *wait)
{
	poll_wait(file, &roster_emptied, wait);
	/* Pairs with wq_has_sleeper() in leave(). */
	smp_mb();
	return list_empty(&roster->members) ? EPOLLHUP : 0;
}

int pmcx_roster_init(struct pmcx_roster *roster, struct pmcx_refusal *why)
{
	int err;

	INIT_LIST_HEAD(&roster->members);
	err = pmcx_probes_get(task_probes, why);
	if (!err && roster->tally) {
		err = pmcx_probes_get(tally_probes, why);
		if (err)
			pmcx_probes_put(task_probes);
	}
	if (err || !roster->inherit)
		return err;

	raw_spin_lock_irq(&pmcx_table_lock);
	nr_inheriting++;
	raw_spin_unlock_irq(&pmcx_table_lock);

	err = reserve_fill(GFP_KERNEL);
	if (err)
		pmcx_roster_destroy(roster);
	return err;
}

void pmcx_roster_stop_inheriting(struct pmcx_roster *roster)
{
	raw_spin_lock_irq(&pmcx_table_lock);
	nr_inheriting -= roster->inherit;
	roster->inherit = false;
	raw_spin_unlock_irq(&pmcx_table_lock);
}

/* The tally must outlast an RCU grace period; the roster need not. */
void pmcx_roster_destroy(struct pmcx_roster *roster)
{
	pmcx_roster_stop_inheriting(roster);
	raw_spin_lock_irq(&pmcx_table_lock);
	while (!list_empty(&roster->members)) {
		leave(list_first_entry(&roster->members, struct pmcx_member, node));
		raw_spin_unlock_irq(&pmcx_table_lock);
		cond_resched();
		raw_spin_lock_irq(&pmcx_table_lock);
	}
	raw_spin_unlock_irq(&pmcx_table_lock);

	if (roster->tally)
		pmcx_probes_put(tally_probes);
	pmcx_probes_put(task_probes);
}

int __init pmcx_roster_setup(void)
{
	static const char function[] = "perf_event_exit_task";
	int err;

	pmcx_deferred_init(&refill_kick, refill);
	if (sees_exits)
		return 0;
	err = pmcx_kprobe_prepare(&perf_exit_kprobe, function);
	if (!err) {
		tally_probes[1].name = function;
		sees_exits = true;
	}
	return err == -ENOMEM ? err : 0;
}

void pmcx_roster_exit(void)
{
	struct pmcx_member *member, *next;

	if (PMCX_EXIT_TRACED_LATE && sees_exits)
		unregister_kprobe(&perf_exit_kprobe);
	irq_work_sync(&pollers_kick);
	pmcx_deferred_flush(&refill_kick);
	list_for_each_entry_safe(member, next, &reserve, node)
		kfree(member);
}
