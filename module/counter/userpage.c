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
#include "counter/account.h"
#include "counter/event.h"
#include "counter/set.h"
#include "counter/switch.h"
#include "counter/userpage.h"

#ifdef CONFIG_USER_RETURN_NOTIFIER

static_assert(sizeof(struct pmcx_page) <= PAGE_SIZE);

/**
 * struct pmcx_userpage - a set's page, and what goes into it
 * @page: made good only on the thread's CPU, with interrupts off
 * @account: the thread's
 * @rdpmc_event: a counter that never runs. perf allows RDPMC to whoever has mapped
 *	one, and the pool's own come and go with their CPUs
 * @lock: guards changes of the next three; is taken inside an mmap_lock
 * @mm: may use RDPMC because of the page; or NULL
 * @nr_vmas: that map the page
 * @revoked: it is never shown again, and gives nobody RDPMC
 * @shown: the set is started, has no mark, and @offsets are right
 * @offsets: added to the account's sums, give the set's totals and its time
 */
struct pmcx_userpage {
	struct pmcx_page *page;
	const struct pmcx_account *account;
	struct perf_event *rdpmc_event;
	struct mutex lock;	/* ordered in docs/dev/architecture.md */
	struct mm_struct *mm;
	unsigned int nr_vmas;
	bool revoked;
	bool shown;
	u64 offsets[];
};

/* A notifier belongs to a CPU, and stays with it from task to task. */
struct return_hook {
	struct user_return_notifier notifier;
	unsigned int reloads;
	bool registered;
};

static DEFINE_PER_CPU(struct return_hook, return_hooks);

atomic_t pmcx_nr_userpages __read_mostly;

static struct pmcx_userpage *userpage_of(const struct pmcx_link *link)
{
	const struct pmcx_account *account = READ_ONCE(link->account);

	return account ? account->userpage : NULL;
}

static void void_page(struct pmcx_page *page)
{
	WRITE_ONCE(page->status, PMCX_PAGE_STALE);
	WRITE_ONCE(page->seqcount, page->seqcount | 1);
}

/* The reader is not running, so the sequence count can go back if nothing has changed. */
static void update_page(const struct pmcx_userpage *userpage)
{
	const struct pmcx_cpu_state *state = this_cpu_ptr(pmcx_cpu_states);
	const struct pmcx_account *account = userpage->account;
	const struct pmcx_claim *claim = account->claim;
	struct pmcx_page *page = userpage->page;
	const u32 seqcount = READ_ONCE(page->seqcount);
	u64 changed = seqcount & 1, time;
	unsigned long i;

	/* Pairs with pmcx_userpage_show(). */
	if (!smp_load_acquire(&userpage->shown) || account->lossy || claim->slots & ~state->live)
		return void_page(page);

	WRITE_ONCE(page->seqcount, seqcount | 1);
	for (i = 0; i < claim->nr_sums - 1; i++) {
		const struct pmcx_cpu_counter *counter = &state->counters[claim->slot_of[i]];
		struct pmcx_page_event *to = &page->events[i];
		struct perf_event *event = counter->event;
		const u32 index = event->hw.event_base_rdpmc;
		struct pmcx_preload preload;
		u64 base, raw;

		if (event->state != PERF_EVENT_STATE_ACTIVE)
			return void_page(page);
		do {
			preload = pmcx_preload_begin(event);
		} while (pmcx_preload_retry(event, preload));
		base = userpage->offsets[i] + account->sums[i] + preload.count - counter->last;
		raw = preload.prev;

		changed |= (to->base ^ base) | (to->raw ^ raw) | (to->index ^ index);
		to->base = base;
		to->raw = raw;
		to->index = index;
	}
	time = userpage->offsets[i] + account->sums[i];
	changed |= page->time_enabled ^ time;
	page->time_enabled = time;
	page->time_counted = time;
	WRITE_ONCE(page->status, 0);
	WRITE_ONCE(page->seqcount, changed ? (seqcount | 1) + 1 : seqcount);
}

static void before_user(struct user_return_notifier *notifier)
{
	struct return_hook *hook = container_of(notifier, struct return_hook, notifier);
	struct pmcx_link *link;
	unsigned int reloads;
	bool any = false;

	if (unlikely(this_cpu_read(pmcx_cpu_states->suspect)))
		pmcx_cpu_flush();
	do {
		reloads = READ_ONCE(hook->reloads);
		barrier();
		pmcx_for_each_link(link, current) {
			const struct pmcx_userpage *userpage = userpage_of(link);

			if (userpage)
				update_page(userpage);
			any |= !!userpage;
		}
		barrier();
	} while (unlikely(reloads != READ_ONCE(hook->reloads)));

	if (!any)
		pmcx_userpages_leave_cpu();
}

void pmcx_userpages_void(const struct task_struct *task)
{
	struct pmcx_link *link;

	pmcx_for_each_link(link, task) {
		const struct pmcx_userpage *userpage = userpage_of(link);

		if (userpage)
			void_page(userpage->page);
	}
}

/* In the NMI of one of the pool's counters. */
void pmcx_userpages_reloaded(void)
{
	this_cpu_inc(return_hooks.reloads);
	pmcx_userpages_void(current);
}

void __pmcx_userpages_enter(const struct task_struct *task)
{
	struct return_hook *hook = this_cpu_ptr(&return_hooks);
	struct pmcx_link *link;

	/* Past its hotplug callback, nothing would take the notifier off this CPU. */
	if (unlikely(!this_cpu_read(pmcx_cpu_states->online)))
		return pmcx_userpages_void(task);

	pmcx_for_each_link(link, task) {
		if (!hook->registered && userpage_of(link)) {
			hook->notifier.on_user_return = before_user;
			user_return_notifier_register(&hook->notifier);
			hook->registered = true;
		}
	}
}

void pmcx_userpages_leave_cpu(void)
{
	struct return_hook *hook = this_cpu_ptr(&return_hooks);

	if (hook->registered)
		user_return_notifier_unregister(&hook->notifier);
	hook->registered = false;
}

void pmcx_userpage_hide(struct pmcx_userpage *userpage)
{
	if (userpage)
		WRITE_ONCE(userpage->shown, false);
}

static void forbid_rdpmc(struct pmcx_userpage *userpage)
{
	lockdep_assert_held(&userpage->lock);
	if (userpage->mm)
		userpage->rdpmc_event->pmu->event_unmapped(userpage->rdpmc_event, userpage->mm);
	userpage->mm = NULL;
}

void pmcx_userpage_revoke(struct pmcx_userpage *userpage)
{
	void_page(userpage->page);
	mutex_lock(&userpage->lock);
	WRITE_ONCE(userpage->revoked, true);
	forbid_rdpmc(userpage);
	mutex_unlock(&userpage->lock);
}

void pmcx_userpage_show(struct pmcx_userpage *userpage, const struct pmcx_row_count *counts)
{
	unsigned int i;

	if (!userpage || READ_ONCE(userpage->revoked))
		return;
	for (i = 0; i < userpage->account->claim->nr_sums - 1; i++)
		userpage->offsets[i] = counts[i].offset.value;
	userpage->offsets[i] = counts[0].offset.enabled;
	/* Pairs with update_page(). */
	smp_store_release(&userpage->shown, true);
}

static void userpage_vm_open(struct vm_area_struct *vma)
{
	struct pmcx_userpage *userpage = vma->vm_private_data;

	mutex_lock(&userpage->lock);
	userpage->nr_vmas++;
	mutex_unlock(&userpage->lock);
}

static void userpage_vm_close(struct vm_area_struct *vma)
{
	struct pmcx_userpage *userpage = vma->vm_private_data;

	mutex_lock(&userpage->lock);
	if (!--userpage->nr_vmas)
		forbid_rdpmc(userpage);
	mutex_unlock(&userpage->lock);
}

static const struct vm_operations_struct userpage_vm_ops = {
	.open	= userpage_vm_open,
	.close	= userpage_vm_close,
};

int pmcx_userpage_mmap(struct pmcx_userpage *userpage, struct vm_area_struct *vma)
{
	int err;

	if (vma->vm_pgoff || vma_pages(vma) != 1)
		return -EINVAL;

	mutex_lock(&userpage->lock);
	/* After an exec, another process may still have the thread's old address space. */
	if (userpage->revoked || (userpage->mm && userpage->mm != vma->vm_mm))
		err = -ENODEV;
	else
		err = vm_insert_page(vma, vma->vm_start, virt_to_page(userpage->page));
	if (!err) {
		vma->vm_private_data = userpage;
		vma->vm_ops = &userpage_vm_ops;
		userpage->mm = vma->vm_mm;
		/* perf turns CR4.PCE on for an address space while it has such a mapping. */
		if (!userpage->nr_vmas++)
			userpage->rdpmc_event->pmu->event_mapped(userpage->rdpmc_event,
								 userpage->mm);
	}
	mutex_unlock(&userpage->lock);
	return err;
}

/* NULL if /sys/bus/event_source/devices/cpu/rdpmc is 0. */
static struct perf_event *create_rdpmc_event(void)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .disabled = 1, .exclude_guest = 1 };
	struct perf_event *rdpmc_event;

	rdpmc_event = pmcx_event_create(&attr, raw_smp_processor_id(), NULL, NULL);
	if (IS_ERR(rdpmc_event))
		return rdpmc_event == ERR_PTR(-ENOMEM) ? rdpmc_event : NULL;
	if (rdpmc_event->hw.flags & PERF_EVENT_FLAG_USER_READ_CNT)
		return rdpmc_event;
	perf_event_release_kernel(rdpmc_event);
	return NULL;
}

struct pmcx_userpage *pmcx_userpage_open(const struct pmcx_account *account,
					 const struct pmcx_spec *specs)
{
	const unsigned int nr_events = account->claim->nr_sums - 1;
	struct perf_event *rdpmc_event;
	struct pmcx_userpage *userpage;
	unsigned int i;

	for (i = 0; i < nr_events; i++)
		if (specs[i].kind != PMCX_KIND_CORE)
			return NULL;
	rdpmc_event = create_rdpmc_event();
	if (IS_ERR_OR_NULL(rdpmc_event))
		return ERR_CAST(rdpmc_event);

	userpage = kzalloc(struct_size(userpage, offsets, nr_events + 1), GFP_KERNEL_ACCOUNT);
	if (userpage)
		userpage->page = (void *)get_zeroed_page(GFP_KERNEL_ACCOUNT);
	if (!userpage || !userpage->page) {
		perf_event_release_kernel(rdpmc_event);
		kfree(userpage);
		return ERR_PTR(-ENOMEM);
	}

	mutex_init(&userpage->lock);
	userpage->account = account;
	userpage->rdpmc_event = rdpmc_event;
	userpage->page->version = PMCX_PAGE_VERSION;
	userpage->page->size = offsetof(struct pmcx_page, events);
	userpage->page->event_size = sizeof(struct pmcx_page_event);
	userpage->page->nr_events = nr_events;
	void_page(userpage->page);
	for (i = 0; i < nr_events; i++)
		userpage->page->events[i].mask = pmcx_counter_mask;
	atomic_inc(&pmcx_nr_userpages);
	return userpage;
}

void pmcx_userpage_close(struct pmcx_userpage *userpage)
{
	if (!userpage)
		return;
	perf_event_release_kernel(userpage->rdpmc_event);
	atomic_dec(&pmcx_nr_userpages);
}

void pmcx_userpage_free(struct pmcx_userpage *userpage)
{
	if (userpage)
		free_page((unsigned long)userpage->page);
	kfree(userpage);
}
#endif
