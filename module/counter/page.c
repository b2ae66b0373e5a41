// SPDX-License-Identifier: GPL-2.0
/*
 * The page from which a thread reads its set without a system call.
 *
 * perf moves and reloads the pool's counters without telling anyone, but only
 * while the thread is in the kernel, so the page is checked at each return to
 * user mode. An NMI returns without that check, so its handler voids the page.
 */
#include <linux/slab.h>
#include <linux/user-return-notifier.h>

#include "core/compat.h"
#include "counter/event.h"
#include "counter/line.h"
#include "counter/page.h"
#include "counter/table.h"
#include "counter/tally.h"

#ifdef CONFIG_USER_RETURN_NOTIFIER

/**
 * struct pmcx_view - a set's page, and what goes into it
 * @page: made good only on the thread's CPU, with interrupts off
 * @tally: the thread's
 * @token: a counter that never runs. perf allows RDPMC to whoever has mapped
 *	one, and the pool's own come and go with their CPUs
 * @lock: guards changes of the next three; is taken inside an mmap_lock
 * @mm: may use RDPMC because of the page; or NULL
 * @nr_vmas: that map the page
 * @revoked: it is never shown again, and gives nobody RDPMC
 * @shown: the set is started, has no mark, and @offsets are right
 * @offsets: added to the tally's sums, give the set's totals
 */
struct pmcx_view {
	struct pmcx_page *page;
	const struct pmcx_tally *tally;
	struct perf_event *token;
	struct mutex lock;	/* see main.c for the order */
	struct mm_struct *mm;
	unsigned int nr_vmas;
	bool revoked;
	bool shown;
	u64 offsets[];
};

/* A notifier belongs to a CPU, and stays with it from task to task. */
struct page_keeper {
	struct user_return_notifier notifier;
	unsigned int reloads;
	bool registered;
};

static DEFINE_PER_CPU(struct page_keeper, keepers);

atomic_t pmcx_nr_views __read_mostly;

static struct pmcx_view *view_of(const struct pmcx_link *link)
{
	const struct pmcx_tally *tally = READ_ONCE(link->tally);

	return tally ? tally->view : NULL;
}

static void void_page(struct pmcx_page *page)
{
	WRITE_ONCE(page->sequence, (page->sequence + 1) & ~1U);
}

/* The sequence stays if nothing has changed, so a single-stepped read can end. */
static void publish(const struct pmcx_view *view)
{
	const struct pmcx_meter *meter = this_cpu_ptr(pmcx_meters);
	const struct pmcx_tally *tally = view->tally;
	const struct pmcx_claim *claim = tally->claim;
	struct pmcx_page *page = view->page;
	u64 changed = ~page->sequence & 1;
	unsigned long i;

	/* Pairs with pmcx_view_show(). */
	if (!smp_load_acquire(&view->shown) || tally->lossy || claim->slots & ~meter->live)
		return void_page(page);

	for (i = 0; i < claim->nr_columns - 1; i++) {
		const struct pmcx_gauge *gauge = &meter->gauges[claim->columns[i]];
		struct pmcx_page_event *to = &page->events[i];
		struct perf_event *event = gauge->event;
		const u32 index = event->hw.event_base_rdpmc;
		struct pmcx_preload preload;
		u64 base, raw;

		if (event->state != PERF_EVENT_STATE_ACTIVE)
			return void_page(page);
		do {
			preload = pmcx_preload_begin(event);
		} while (pmcx_preload_retry(event, preload));
		base = view->offsets[i] + tally->sums[i] + preload.count - gauge->last;
		raw = preload.prev;

		changed |= (to->base ^ base) | (to->raw ^ raw) | (to->index ^ index);
		to->base = base;
		to->raw = raw;
		to->index = index;
	}
	if (changed)
		WRITE_ONCE(page->sequence, (page->sequence + 2) | 1);
}

static void before_user(struct user_return_notifier *notifier)
{
	struct page_keeper *keeper = container_of(notifier, struct page_keeper, notifier);
	struct pmcx_link *link;
	unsigned int reloads;
	bool any = false;

	if (unlikely(this_cpu_read(pmcx_meters->suspect)))
		pmcx_meter_settle();
	do {
		reloads = READ_ONCE(keeper->reloads);
		barrier();
		pmcx_for_each_link(link, current) {
			const struct pmcx_view *view = view_of(link);

			if (view)
				publish(view);
			any |= !!view;
		}
		barrier();
	} while (unlikely(reloads != READ_ONCE(keeper->reloads)));

	if (!any)
		pmcx_page_leave_cpu();
}

void pmcx_pages_void(const struct task_struct *task)
{
	struct pmcx_link *link;

	pmcx_for_each_link(link, task) {
		const struct pmcx_view *view = view_of(link);

		if (view)
			void_page(view->page);
	}
}

/* In the NMI of one of the pool's counters. */
void pmcx_page_reloaded(void)
{
	this_cpu_inc(keepers.reloads);
	pmcx_pages_void(current);
}

void __pmcx_page_enter(const struct task_struct *task)
{
	struct page_keeper *keeper = this_cpu_ptr(&keepers);
	struct pmcx_link *link;

	/* Past its hotplug callback, nothing would take the notifier off this CPU. */
	if (unlikely(!this_cpu_read(pmcx_meters->online)))
		return pmcx_pages_void(task);

	pmcx_for_each_link(link, task) {
		if (!keeper->registered && view_of(link)) {
			keeper->notifier.on_user_return = before_user;
			user_return_notifier_register(&keeper->notifier);
			keeper->registered = true;
		}
	}
}

void pmcx_page_leave_cpu(void)
{
	struct page_keeper *keeper = this_cpu_ptr(&keepers);

	if (keeper->registered)
		user_return_notifier_unregister(&keeper->notifier);
	keeper->registered = false;
}

void pmcx_view_hide(struct pmcx_view *view)
{
	if (view)
		WRITE_ONCE(view->shown, false);
}

static void forbid_rdpmc(struct pmcx_view *view)
{
	lockdep_assert_held(&view->lock);
	if (view->mm)
		view->token->pmu->event_unmapped(view->token, view->mm);
	view->mm = NULL;
}

void pmcx_view_revoke(struct pmcx_view *view)
{
	void_page(view->page);
	mutex_lock(&view->lock);
	WRITE_ONCE(view->revoked, true);
	forbid_rdpmc(view);
	mutex_unlock(&view->lock);
}

void pmcx_view_show(struct pmcx_view *view, const struct pmcx_cell *cells)
{
	unsigned int i;

	if (!view || READ_ONCE(view->revoked))
		return;
	for (i = 0; i < view->tally->claim->nr_columns - 1; i++)
		view->offsets[i] = cells[i].offset.value;
	/* Pairs with publish(). */
	smp_store_release(&view->shown, true);
}

static void view_vm_open(struct vm_area_struct *vma)
{
	struct pmcx_view *view = vma->vm_private_data;

	mutex_lock(&view->lock);
	view->nr_vmas++;
	mutex_unlock(&view->lock);
}

static void view_vm_close(struct vm_area_struct *vma)
{
	struct pmcx_view *view = vma->vm_private_data;

	mutex_lock(&view->lock);
	if (!--view->nr_vmas)
		forbid_rdpmc(view);
	mutex_unlock(&view->lock);
}

static const struct vm_operations_struct view_vm_ops = {
	.open	= view_vm_open,
	.close	= view_vm_close,
};

int pmcx_view_mmap(struct pmcx_view *view, struct vm_area_struct *vma)
{
	int err;

	if (vma->vm_pgoff || vma_pages(vma) != 1)
		return -EINVAL;

	mutex_lock(&view->lock);
	/* After an exec, another process may still have the thread's old address space. */
	if (view->revoked || (view->mm && view->mm != vma->vm_mm))
		err = -ENODEV;
	else
		err = vm_insert_page(vma, vma->vm_start, virt_to_page(view->page));
	if (!err) {
		vma->vm_private_data = view;
		vma->vm_ops = &view_vm_ops;
		view->mm = vma->vm_mm;
		/* perf turns CR4.PCE on for an address space while it has such a mapping. */
		if (!view->nr_vmas++)
			view->token->pmu->event_mapped(view->token, view->mm);
	}
	mutex_unlock(&view->lock);
	return err;
}

/* NULL if /sys/bus/event_source/devices/cpu/rdpmc is 0. */
static struct perf_event *create_token(void)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .disabled = 1, .exclude_guest = 1 };
	struct perf_event *token;

	token = pmcx_event_create(&attr, raw_smp_processor_id(), NULL, NULL);
	if (IS_ERR(token))
		return token == ERR_PTR(-ENOMEM) ? token : NULL;
	if (token->hw.flags & PERF_EVENT_FLAG_USER_READ_CNT)
		return token;
	perf_event_release_kernel(token);
	return NULL;
}

struct pmcx_view *pmcx_view_open(const struct pmcx_tally *tally, const struct pmcx_spec *specs)
{
	const unsigned int nr_events = tally->claim->nr_columns - 1;
	struct perf_event *token;
	struct pmcx_view *view;
	unsigned int i;

	for (i = 0; i < nr_events; i++)
		if (specs[i].kind != PMCX_KIND_CORE)
			return NULL;
	token = create_token();
	if (IS_ERR_OR_NULL(token))
		return ERR_CAST(token);

	view = kzalloc(struct_size(view, offsets, nr_events), GFP_KERNEL_ACCOUNT);
	if (view)
		view->page = (void *)get_zeroed_page(GFP_KERNEL_ACCOUNT);
	if (!view || !view->page) {
		perf_event_release_kernel(token);
		kfree(view);
		return ERR_PTR(-ENOMEM);
	}

	mutex_init(&view->lock);
	view->tally = tally;
	view->token = token;
	for (i = 0; i < nr_events; i++)
		view->page->events[i].mask = pmcx_counter_mask;
	atomic_inc(&pmcx_nr_views);
	return view;
}

void pmcx_view_close(struct pmcx_view *view)
{
	if (!view)
		return;
	perf_event_release_kernel(view->token);
	atomic_dec(&pmcx_nr_views);
}

void pmcx_view_free(struct pmcx_view *view)
{
	if (view)
		free_page((unsigned long)view->page);
	kfree(view);
}
#endif
