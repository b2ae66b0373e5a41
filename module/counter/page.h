/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_PAGE_H
#define PMCX_PAGE_H

#include <linux/perf_event.h>

struct pmcx_cell;
struct pmcx_spec;
struct pmcx_tally;

/* What keeps one set's page true. Hiding, showing, closing and freeing accept NULL. */
struct pmcx_view;

#ifdef CONFIG_USER_RETURN_NOTIFIER
/* NULL if the events, or perf's settings, do not allow RDPMC. */
struct pmcx_view *pmcx_view_open(const struct pmcx_tally *tally, const struct pmcx_spec *specs);
int pmcx_view_mmap(struct pmcx_view *view, struct vm_area_struct *vma);

/* With the set locked. A hidden page is of no use once the set has been synced. */
void pmcx_view_hide(struct pmcx_view *view);
void pmcx_view_show(struct pmcx_view *view, const struct pmcx_cell *cells);

/* After hiding and a sync: ends the page, and the RDPMC that came with it, for good. */
void pmcx_view_revoke(struct pmcx_view *view);

/* Once it is unmapped; and an RCU grace period after its tally left the table. */
void pmcx_view_close(struct pmcx_view *view);
void pmcx_view_free(struct pmcx_view *view);

extern atomic_t pmcx_nr_views;
void __pmcx_page_enter(const struct task_struct *task);

/* With interrupts off: @task is about to run on this CPU. */
static inline void pmcx_page_enter(const struct task_struct *task)
{
	if (atomic_read(&pmcx_nr_views))
		__pmcx_page_enter(task);
}

void pmcx_page_leave_cpu(void);
void pmcx_page_reloaded(void);

/* On @task's CPU: its pages are of no use until it next returns to user mode. */
void pmcx_pages_void(const struct task_struct *task);
#else
static inline struct pmcx_view *pmcx_view_open(const struct pmcx_tally *tally,
					       const struct pmcx_spec *specs)
{
	return NULL;
}

static inline int pmcx_view_mmap(struct pmcx_view *view, struct vm_area_struct *vma)
{
	return -ENODEV;
}

static inline void pmcx_view_hide(struct pmcx_view *view) { }
static inline void pmcx_view_show(struct pmcx_view *view, const struct pmcx_cell *cells) { }
static inline void pmcx_view_revoke(struct pmcx_view *view) { }
static inline void pmcx_view_close(struct pmcx_view *view) { }
static inline void pmcx_view_free(struct pmcx_view *view) { }
static inline void pmcx_page_enter(const struct task_struct *task) { }
static inline void pmcx_page_leave_cpu(void) { }
static inline void pmcx_page_reloaded(void) { }
static inline void pmcx_pages_void(const struct task_struct *task) { }
#endif

#endif
