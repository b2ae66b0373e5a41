// SPDX-License-Identifier: GPL-2.0
/* A counter set's life: opening, starting, stopping, revocation and closing. */
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "client.h"
#include "counter.h"
#include "ioctl.h"
#include "meter.h"
#include "page.h"
#include "set.h"

atomic_t pmcx_nr_sets;

static const struct pmcx_scope_ops *const scopes[] = {
	[PMCX_SCOPE_THREAD]	= &pmcx_task_scope,
	[PMCX_SCOPE_PROCESS]	= &pmcx_task_scope,
	[PMCX_SCOPE_CPUS]	= &pmcx_cpu_scope,
	[PMCX_SCOPE_CGROUP]	= &pmcx_cgroup_scope,
};

/* The counters run on regardless: starting and stopping only take snapshots. */
static void set_started(struct pmcx_set *set, bool wanted)
{
	/* A counter that runs through a suspend is reset, which perf takes for a huge count. */
	const bool started = wanted && !set->asleep;
	struct pmcx_line *line;
	unsigned int i;

	pmcx_view_hide(set->view);
	set->ops->sync(set);

	if (set->started != started) {
		list_for_each_entry(line, &set->lines, node) {
			for (i = 0; i < set->nr_events; i++) {
				struct pmcx_cell *cell = &line->cells[i];

				if (started)
					pmcx_totals_sub(&cell->offset, &cell->raw);
				else
					pmcx_totals_add(&cell->offset, &cell->raw);
			}
		}
	}
	set->started = started;
	set->wanted = wanted;

	if (started && !set->status)
		pmcx_view_show(set->view, set->top.cells);
}

static long start_or_stop(struct pmcx_set *set, bool started)
{
	long err = 0;

	mutex_lock(&set->lock);
	if (set->revoked)
		err = pmcx_reason_errno(PMCX_REASON_REVOKED);
	else
		set_started(set, started);
	mutex_unlock(&set->lock);
	return err;
}

long pmcx_set_start_ioctl(void *object, void *request)
{
	return start_or_stop(object, true);
}

long pmcx_set_stop_ioctl(void *object, void *request)
{
	return start_or_stop(object, false);
}

long pmcx_set_pooled_ioctl(void *object, void *request)
{
	const struct pmcx_set *set = object;

	return !!set->claim;
}

static void power_changed(struct pmcx_power_watch *watch, bool asleep)
{
	struct pmcx_set *set = container_of(watch, struct pmcx_set, watch);

	mutex_lock(&set->lock);
	if (!set->revoked && set->ops->power)
		set->ops->power(set, asleep);
	if (!set->revoked && asleep != set->asleep) {
		set->asleep = asleep;
		set->status |= PMCX_COUNT_SUSPENDED;
		set_started(set, set->wanted);
	}
	mutex_unlock(&set->lock);
}

/* Gives back every counter and probe. Nothing but the memory is left. */
static void set_shut(struct pmcx_set *set)
{
	bool was_revoked;

	mutex_lock(&set->lock);
	was_revoked = set->revoked;
	if (!was_revoked && set->view) {
		pmcx_view_hide(set->view);
		set->ops->sync(set);
		pmcx_view_void(set->view);
	}
	set->revoked = true;
	mutex_unlock(&set->lock);
	if (was_revoked)
		return;

	if (set->ops)
		set->ops->close(set);
	if (set->claim)
		pmcx_pool_release(set->claim);
	if (set->follows_switches)
		pmcx_meter_put_switches();
}

static void set_recheck(struct pmcx_object *object)
{
	struct pmcx_set *set = container_of(object, struct pmcx_set, object);

	if (set->rights & ~pmcx_client_rights(object->client) ||
	    !pmcx_target_allowed(&set->target, object->client))
		set_shut(set);
}

static void set_free(struct rcu_head *rcu)
{
	struct pmcx_set *set = container_of(rcu, struct pmcx_set, rcu);

	if (set->ops)
		set->ops->free(set);
	pmcx_view_free(set->view);
	kfree(set->claim);
	kfree(set);
}

static void set_destroy(struct pmcx_set *set)
{
	set_shut(set);
	pmcx_view_close(set->view);
	pmcx_target_destroy(&set->target);
	pmcx_object_destroy(&set->object);
	atomic_dec(&pmcx_nr_sets);
	call_rcu(&set->rcu, set_free);
}

static int set_release(struct inode *inode, struct file *file)
{
	struct pmcx_set *set = file->private_data;

	pmcx_object_withdraw(&set->object);
	pmcx_power_unwatch(&set->watch);
	set_destroy(set);
	return 0;
}

static int set_mmap(struct file *file, struct vm_area_struct *vma)
{
	const struct pmcx_set *set = file->private_data;

	if (!set->view || set->target.task != current || READ_ONCE(set->revoked))
		return -ENODEV;
	return pmcx_vma_prepare(vma, false) ?: pmcx_view_mmap(set->view, vma);
}

static __poll_t set_poll(struct file *file, poll_table *wait)
{
	const struct pmcx_set *set = file->private_data;

	return set->roster ? pmcx_roster_poll(set->roster, file, wait) : 0;
}

const struct file_operations pmcx_set_fops = {
	.owner		= THIS_MODULE,
	.release	= set_release,
	.mmap		= set_mmap,
	.poll		= set_poll,
	.unlocked_ioctl	= pmcx_ioctl,
	.compat_ioctl	= compat_ptr_ioctl,
};

static int check_events(struct pmcx_set *set, const struct pmcx_event __user *events,
			struct pmcx_refusal *why)
{
	const enum pmcx_scope scope = set->target.scope;
	struct pmcx_event event;
	unsigned int i;
	int err;

	for (i = 0; i < set->nr_events; i++) {
		struct pmcx_spec *spec = &set->specs[i];

		if (copy_from_user(&event, &events[i], sizeof(event)))
			return -EFAULT;
		err = pmcx_event_check(spec, &event, set->object.client, i, why);
		if (err)
			return err;
		if ((spec->kind == PMCX_KIND_UNCORE && scope != PMCX_SCOPE_CPUS) ||
		    (spec->kind == PMCX_KIND_OTHER && scope == PMCX_SCOPE_CGROUP))
			return pmcx_refuse(why, PMCX_REASON_NOT_PER_TASK, i, 0);
		set->rights |= spec->rights;
	}
	return 0;
}

static int find_kind(const struct pmcx_set *set, enum pmcx_kind kind)
{
	unsigned int i;

	for (i = 0; i < set->nr_events; i++)
		if (set->specs[i].kind == kind)
			return i;
	return -1;
}

static int claim_pool(struct pmcx_set *set, struct pmcx_refusal *why)
{
	const struct pmcx_target *target = &set->target;
	const int other = target->task ? find_kind(set, PMCX_KIND_OTHER) : -1;
	struct pmcx_claim *claim;
	int err;

	err = pmcx_client_require(set->object.client, PMCX_RIGHT_SYSTEM, PMCX_NO_INDEX, why);
	if (err)
		return err;
	if (other >= 0)
		return pmcx_refuse(why, PMCX_REASON_NO_COUNTER, other, 0);

	claim = pmcx_pool_claim(set->specs, set->nr_events, target->cpus, !!target->task, why);
	if (IS_ERR(claim))
		return PTR_ERR(claim);
	set->claim = claim;
	set->rights |= PMCX_RIGHT_SYSTEM;

	if (target->scope == PMCX_SCOPE_CPUS && find_kind(set, PMCX_KIND_SWITCHES) < 0)
		return 0;
	err = pmcx_meter_get_switches(why);
	set->follows_switches = !err;
	return err;
}

static int try_pool(struct pmcx_set *set, u32 flags, struct pmcx_refusal *why)
{
	const int err = flags & PMCX_SET_NO_POOL ? 0 : claim_pool(set, why);

	if (flags & PMCX_SET_POOL_ONLY || set->target.scope == PMCX_SCOPE_CGROUP ||
	    (why->reason != PMCX_REASON_NO_PRIVILEGE && why->reason != PMCX_REASON_NO_COUNTER))
		return err;
	*why = (struct pmcx_refusal){ .index = PMCX_NO_INDEX };
	return 0;
}

static int set_setup(struct pmcx_set *set, const struct pmcx_set_open *request,
		     struct pmcx_refusal *why)
{
	const u32 flags = request->header.flags;
	int err;

	err = check_events(set, u64_to_user_ptr(request->events), why) ?:
	      try_pool(set, flags, why);
	if (err)
		return err;

	set->ops = scopes[request->scope];
	err = set->ops->open(set, request, why);
	if (err || flags & PMCX_SET_STOPPED)
		return err;

	mutex_lock(&set->lock);
	/* If the exec has come already, a snapshot would leave some of it out. */
	set->started = flags & PMCX_SET_ON_EXEC;
	set_started(set, true);
	mutex_unlock(&set->lock);
	return 0;
}

static bool flags_fit_scope(u32 flags, u32 scope)
{
	if (flags & PMCX_SET_NO_POOL && (flags & PMCX_SET_POOL_ONLY || scope == PMCX_SCOPE_CGROUP))
		return false;
	return (!(flags & PMCX_SET_ON_EXEC) || scope == PMCX_SCOPE_PROCESS) &&
	       (!(flags & PMCX_SET_USER_READ) || scope == PMCX_SCOPE_THREAD);
}

static struct pmcx_set *set_alloc(struct pmcx_client *client, const struct pmcx_set_open *request,
				  struct pmcx_refusal *why)
{
	struct pmcx_set *set;
	int err;

	set = kzalloc(struct_size(set, specs, request->nr_events) +
		      request->nr_events * sizeof(*set->top.cells), GFP_KERNEL_ACCOUNT);
	if (!set)
		return ERR_PTR(-ENOMEM);
	err = pmcx_object_init(&set->object, client, why);
	if (err)
		goto free_set;
	err = pmcx_target_init(&set->target, client, request->scope, request->target,
			       &request->cpus, why);
	if (err)
		goto destroy_object;

	mutex_init(&set->lock);
	set->nr_events = request->nr_events;
	set->top.cells = (struct pmcx_cell *)(set->specs + set->nr_events);
	INIT_LIST_HEAD(&set->lines);
	list_add(&set->top.node, &set->lines);
	atomic_inc(&pmcx_nr_sets);
	return set;

destroy_object:
	pmcx_object_destroy(&set->object);
free_set:
	kfree(set);
	return ERR_PTR(err);
}

long pmcx_set_open_ioctl(void *object, void *arg)
{
	struct pmcx_set_open *request = arg;
	struct pmcx_refusal *why = &request->header.refusal;
	struct pmcx_set *set;
	int ret;

	if (request->reserved || !request->nr_events ||
	    !flags_fit_scope(request->header.flags, request->scope))
		return -EINVAL;
	if (request->nr_events > PMCX_MAX_EVENTS)
		return pmcx_refuse(why, PMCX_REASON_LIMIT, PMCX_NO_INDEX, PMCX_MAX_EVENTS);

	set = set_alloc(object, request, why);
	if (IS_ERR(set))
		return PTR_ERR(set);
	ret = set_setup(set, request, why);
	if (ret)
		goto destroy;

	pmcx_power_watch(&set->watch, power_changed);
	ret = pmcx_object_publish(&set->object, set_recheck, "[pmcx-set]", &pmcx_set_fops, set);
	if (ret >= 0)
		return ret;

	pmcx_power_unwatch(&set->watch);
destroy:
	set_destroy(set);
	return ret;
}
