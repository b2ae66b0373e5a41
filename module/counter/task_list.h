/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_TASK_LIST_H
#define PMCX_TASK_LIST_H

#include <linux/pmcx.h>
#include <linux/poll.h>

/**
 * struct pmcx_task_list - some tasks, followed until they exit or gain privilege
 * @head: one for each task
 * @account: is charged for them; may be NULL
 * @nr_counters: of perf's, that each has
 * @payer: has a quota for those that new tasks inherit; or NULL
 * @over_quota: is queued when a task has inherited them without paying
 * @status: PMCX_COUNT_MISSED and _PRIVILEGED; for READ_ONCE() without the lock
 * @births: tasks that have joined by themselves
 * @overwritten: another tool has written the PMU while a tracked task ran; has no lock
 * @inherit: a tracked task's new threads and children join
 *
 * pmcx_links_lock guards it.
 */
struct pmcx_task_list {
	struct list_head head;
	struct pmcx_account *account;
	unsigned int nr_counters;
	struct pmcx_object *payer;
	struct pmcx_deferred *over_quota;
	u32 status;
	unsigned int births;
	bool overwritten;
	bool inherit;
};

/* The caller has zeroed it, and may have set @account, @inherit and the three for a quota. */
int pmcx_task_list_init(struct pmcx_task_list *tasks, struct pmcx_refusal *why);
void pmcx_task_list_stop_inheriting(struct pmcx_task_list *tasks);
void pmcx_task_list_destroy(struct pmcx_task_list *tasks);

/* Of perf's counters that have a payer, a task has at most so many; each slows its switches. */
#define PMCX_MAX_THREAD_COUNTERS	256

/* -EEXIST for a tracked task, -ESRCH for a task that is exiting, and -EDQUOT past that limit. */
int pmcx_task_list_add(struct pmcx_task_list *tasks, struct task_struct *task, bool on_exec);

/* @task is only compared, so it may be stale. */
bool pmcx_task_list_has(const struct pmcx_task_list *tasks, const struct task_struct *task);

/* EPOLLHUP once the last task has left. */
__poll_t pmcx_task_list_poll(struct pmcx_task_list *tasks, struct file *file, poll_table *wait);

/* From any context, for the task lists of the current task. */
void pmcx_task_lists_overwritten(void);

/* Whether an account stops where perf would, when a task exits. */
bool pmcx_exits_are_seen(void);

int pmcx_task_lists_init(void);
void pmcx_task_lists_exit(void);

#endif
