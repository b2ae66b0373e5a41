// SPDX-License-Identifier: GPL-2.0
/*
 * Following tasks through fork, exec and exit. A probe cannot wait for memory, and
 * on PREEMPT_RT cannot ask for it at all. So new members come from a reserve, which
 * each fork tops up if it can, and a worker otherwise.
 */
#include <linux/slab.h>
#include <trace/events/sched.h>
#include <trace/events/task.h>

#include "compat.h"
#include "kick.h"
#include "meter.h"
#include "object.h"
#include "probe.h"
#include "roster.h"
#include "table.h"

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

static struct pmcx_kick refill_kick;
static DEFINE_IRQ_WORK(pollers_kick, kick_pollers);

/* The last quarter is for the pool, which users without a grant must not starve. */
static struct pmcx_member *reserve_take(const struct pmcx_roster *roster)
{
	const unsigned int wanted = reserve_wanted();
	struct pmcx_member *member;

	if (nr_reserved < wanted - wanted / 8)
		pmcx_kick(&refill_kick);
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
			pmcx_kick(roster->overdrawn);
	}
	raw_spin_unlock_irqrestore(&pmcx_table_lock, flags);
}

static void exec_probe(void *data, struct task_struct *task, pid_t old_pid,
		       struct linux_binprm *bprm)
{
	struct pmcx_link *link;
	unsigned long flags;

	if (!current_is_followed())
		return;

	raw_spin_lock_irqsave(&pmcx_table_lock, flags);
	pmcx_meter_settle();
	pmcx_for_each_link(link, task) {
		struct pmcx_member *member = to_member(link);

		/* The test by which perf has just dropped the task's counters. */
		if (pmcx_task_dumpable(task)) {
			WRITE_ONCE(link->tally, member->roster->tally);
		} else {
			member->roster->status |= PMCX_COUNT_PRIVILEGED;
			leave(member);
		}
	}
	pmcx_meter_follow_current();
	raw_spin_unlock_irqrestore(&pmcx_table_lock, flags);
}

static void exit_probe(void *data, PMCX_EXIT_PROTO)
{
	struct pmcx_link *link;
	unsigned long flags;

	if (!current_is_followed())
		return;

	raw_spin_lock_irqsave(&pmcx_table_lock, flags);
	pmcx_meter_settle();
	pmcx_for_each_link(link, task)
		leave(to_member(link));
	raw_spin_unlock_irqrestore(&pmcx_table_lock, flags);
}

static struct pmcx_probe task_probes[] = {
	PMCX_PROBE(task_newtask, newtask_probe),
	PMCX_PROBE(sched_process_exec, exec_probe),
	PMCX_PROBE(sched_process_exit, exit_probe),
	{}
};

int pmcx_roster_add(struct pmcx_roster *roster, struct task_struct *task, bool on_exec)
{
	struct pmcx_member *member = kmalloc(sizeof(*member), GFP_KERNEL_ACCOUNT);
	int err = 0;

	if (!member)
		return -ENOMEM;

	raw_spin_lock_irq(&pmcx_table_lock);
	if (pmcx_roster_has(roster, task)) {
		raw_spin_unlock_irq(&pmcx_table_lock);
		kfree(member);
		return -EEXIST;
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

	pmcx_probes_put(task_probes);
}

void __init pmcx_roster_setup(void)
{
	pmcx_kick_init(&refill_kick, refill);
}

void pmcx_roster_exit(void)
{
	struct pmcx_member *member, *next;

	irq_work_sync(&pollers_kick);
	pmcx_kick_flush(&refill_kick);
	list_for_each_entry_safe(member, next, &reserve, node)
		kfree(member);
}
