/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_ROSTER_H
#define PMCX_ROSTER_H

#include <linux/pmcx.h>
#include <linux/poll.h>

/**
 * struct pmcx_roster - some tasks, followed until they exit or gain privilege
 * @members: one for each task
 * @tally: is charged for them; may be NULL
 * @nr_counters: of perf's, that each has
 * @payer: has a quota for those that new members inherit; or NULL
 * @overdrawn: is kicked when a task has inherited them without paying
 * @status: PMCX_COUNT_MISSED and _PRIVILEGED; for READ_ONCE() without the lock
 * @births: tasks that have joined by themselves
 * @overwritten: another tool has written the PMU while a member ran; has no lock
 * @inherit: a member's new threads and children join
 *
 * pmcx_table_lock guards it.
 */
struct pmcx_roster {
	struct list_head members;
	struct pmcx_tally *tally;
	unsigned int nr_counters;
	struct pmcx_object *payer;
	struct pmcx_deferred *overdrawn;
	u32 status;
	unsigned int births;
	bool overwritten;
	bool inherit;
};

/* The caller has zeroed it, and may have set @tally, @inherit and the three for a quota. */
int pmcx_roster_init(struct pmcx_roster *roster, struct pmcx_refusal *why);
void pmcx_roster_stop_inheriting(struct pmcx_roster *roster);
void pmcx_roster_destroy(struct pmcx_roster *roster);

/* Of perf's counters that have a payer, a task has at most so many; each slows its switches. */
#define PMCX_MAX_THREAD_COUNTERS	256

/* -EEXIST for a member, -ESRCH for a task that is exiting, and -EDQUOT past that limit. */
int pmcx_roster_add(struct pmcx_roster *roster, struct task_struct *task, bool on_exec);

/* @task is only compared, so it may be stale. */
bool pmcx_roster_has(const struct pmcx_roster *roster, const struct task_struct *task);

/* EPOLLHUP once the last task has left. */
__poll_t pmcx_roster_poll(struct pmcx_roster *roster, struct file *file, poll_table *wait);

/* From any context, for the rosters of the current task. */
void pmcx_rosters_overwritten(void);

/* Whether a tally stops where perf would, when a task exits. */
bool pmcx_roster_sees_exits(void);

int pmcx_roster_setup(void);
void pmcx_roster_exit(void);

#endif
