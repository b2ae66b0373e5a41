/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_USERPAGE_H
#define PMCX_USERPAGE_H

#include <linux/perf_event.h>

struct pmcx_account;
struct pmcx_row_count;
struct pmcx_spec;

/* What keeps one set's page true. Hiding, showing, closing and freeing accept NULL. */
struct pmcx_userpage;

#ifdef CONFIG_USER_RETURN_NOTIFIER
/* NULL if the events, or perf's settings, do not allow RDPMC. */
struct pmcx_userpage *pmcx_userpage_open(const struct pmcx_account *account,
					 const struct pmcx_spec *specs);
int pmcx_userpage_mmap(struct pmcx_userpage *userpage, struct vm_area_struct *vma);

/* With the set locked. A hidden page is of no use once the set has been synced. */
void pmcx_userpage_hide(struct pmcx_userpage *userpage);
void pmcx_userpage_show(struct pmcx_userpage *userpage, const struct pmcx_row_count *counts);

/* After hiding and a sync: ends the page, and the RDPMC that came with it, for good. */
void pmcx_userpage_revoke(struct pmcx_userpage *userpage);

/* Once it is unmapped; and an RCU grace period after its account was unlinked. */
void pmcx_userpage_close(struct pmcx_userpage *userpage);
void pmcx_userpage_free(struct pmcx_userpage *userpage);

extern atomic_t pmcx_nr_userpages;
void __pmcx_userpages_enter(const struct task_struct *task);

/* With interrupts off: @task is about to run on this CPU. */
static inline void pmcx_userpages_enter(const struct task_struct *task)
{
	if (atomic_read(&pmcx_nr_userpages))
		__pmcx_userpages_enter(task);
}

void pmcx_userpages_leave_cpu(void);
void pmcx_userpages_reloaded(void);

/* On @task's CPU: its pages are of no use until it next returns to user mode. */
void pmcx_userpages_void(const struct task_struct *task);
#else
static inline struct pmcx_userpage *pmcx_userpage_open(const struct pmcx_account *account,
						       const struct pmcx_spec *specs)
{
	return NULL;
}

static inline int pmcx_userpage_mmap(struct pmcx_userpage *userpage, struct vm_area_struct *vma)
{
	return -ENODEV;
}

static inline void pmcx_userpage_hide(struct pmcx_userpage *userpage) { }
static inline void pmcx_userpage_show(struct pmcx_userpage *userpage,
				      const struct pmcx_row_count *counts) { }
static inline void pmcx_userpage_revoke(struct pmcx_userpage *userpage) { }
static inline void pmcx_userpage_close(struct pmcx_userpage *userpage) { }
static inline void pmcx_userpage_free(struct pmcx_userpage *userpage) { }
static inline void pmcx_userpages_enter(const struct task_struct *task) { }
static inline void pmcx_userpages_leave_cpu(void) { }
static inline void pmcx_userpages_reloaded(void) { }
static inline void pmcx_userpages_void(const struct task_struct *task) { }
#endif

#endif
