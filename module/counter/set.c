// SPDX-License-Identifier: GPL-2.0
/* A counter set's life: opening, starting, stopping, revocation and closing. */
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "core/client.h"
#include "core/request.h"
#include "counter/meter.h"
#include "counter/overwrite.h"
#include "counter/page.h"
#include "counter/set.h"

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

	if (started && !set->status && !set->progress.marked)
		pmcx_view_show(set->view, set->top.cells);
}

int pmcx_set_run(struct pmcx_set *set, bool started)
{
	int err = 0;

	mutex_lock(&set->lock);
	if (set->revoked)
		err = pmcx_reason_errno(PMCX_REASON_REVOKED);
	else
		set_started(set, started);
	mutex_unlock(&set->lock);
	return err;
}

static void power_changed(struct pmcx_power_notifier *watch, bool asleep)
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

static void revoke_view(struct pmcx_set *set)
{
	if (set->revoked || !set->view)
		return;
	pmcx_view_hide(set->view);
	set->ops->sync(set);
	pmcx_view_revoke(set->view);
}

/* Gives back every counter and probe. Nothing but the memory is left. */
void pmcx_set_shut(struct pmcx_set *set)
{
	bool was_revoked;

	mutex_lock(&set->lock);
	revoke_view(set);
	was_revoked = set->revoked;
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
	if (set->follows_writes)
		pmcx_overwrites_put();
}

bool pmcx_set_allowed(const struct pmcx_set *set)
{
	const struct pmcx_client *client = set->object->client;
	struct pmcx_refusal why;
	unsigned int i;

	for (i = 0; i < set->nr_events; i++)
		if (set->specs[i].energy_msr &&
		    pmcx_event_check_energy(&set->specs[i], client, i, &why))
			return false;
	return !(set->rights & ~pmcx_client_rights(client)) &&
	       pmcx_target_allowed(&set->target, client);
}

/* RDPMC reads everyone's counters, on whichever CPU the thread goes to. */
bool pmcx_set_may_rdpmc(const struct pmcx_set *set)
{
	return cpumask_subset(cpu_possible_mask, set->object->client->cpus);
}

/* Keeps a set that is still allowed off the CPUs that its client has given up. */
void pmcx_set_confine(struct pmcx_set *set)
{
	if (!set->claim || cpumask_subset(set->claim->allowed, set->object->client->cpus))
		return;
	mutex_lock(&set->lock);
	revoke_view(set);
	if (!set->revoked)
		pmcx_pool_confine(set->claim, set->object->client->cpus);
	mutex_unlock(&set->lock);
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

void pmcx_set_destroy(struct pmcx_set *set)
{
	if (set->watch.update)
		pmcx_power_unregister(&set->watch);
	pmcx_set_shut(set);
	pmcx_view_close(set->view);
	pmcx_target_destroy(&set->target);
	call_rcu(&set->rcu, set_free);
}

static int find_kind(const struct pmcx_set *set, enum pmcx_kind kind)
{
	unsigned int i;

	for (i = 0; i < set->nr_events; i++)
		if (set->specs[i].kind == kind)
			return i;
	return -1;
}

int pmcx_set_follow_switches(struct pmcx_set *set, struct pmcx_refusal *why)
{
	const int err = pmcx_meter_get_switches(why);

	set->follows_switches = !err;
	return err;
}

static int follow_writes(struct pmcx_set *set, struct pmcx_refusal *why)
{
	int err;

	if (find_kind(set, PMCX_KIND_CORE) < 0)
		return 0;
	err = pmcx_overwrites_get(why);
	set->follows_writes = !err;
	return err;
}

static int claim_pool(struct pmcx_set *set, struct pmcx_refusal *why)
{
	const struct pmcx_client *client = set->object->client;
	const struct pmcx_target *target = &set->target;
	const int other = target->task ? find_kind(set, PMCX_KIND_OTHER) : -1;
	struct pmcx_claim *claim;
	int err;

	err = pmcx_client_require(client, PMCX_RIGHT_SYSTEM, PMCX_NO_INDEX, why);
	if (err)
		return err;
	if (other >= 0)
		return pmcx_refuse(why, PMCX_REASON_NO_COUNTER, other, 0);
	if (target->task && !pmcx_roster_sees_exits())
		return pmcx_refuse(why, PMCX_REASON_KERNEL_LACKS, PMCX_NO_INDEX, 0);

	claim = pmcx_pool_claim(set->specs, set->nr_events, target->cpus,
				target->task ? client->cpus : NULL, why);
	if (IS_ERR(claim))
		return PTR_ERR(claim);
	set->claim = claim;
	set->rights |= PMCX_RIGHT_SYSTEM;

	if (target->scope == PMCX_SCOPE_CPUS && find_kind(set, PMCX_KIND_SWITCHES) < 0)
		return 0;
	return pmcx_set_follow_switches(set, why);
}

/* No number of free counters would help an event that the CPU lacks. */
static int require_pool(struct pmcx_set *set, struct pmcx_refusal *why)
{
	const int err = claim_pool(set, why);
	unsigned int i;
	int worse = 0;

	for (i = 0; why->reason == PMCX_REASON_NO_COUNTER && !worse && i < set->nr_events; i++)
		if (set->specs[i].kind == PMCX_KIND_CORE)
			worse = pmcx_event_verify(&set->specs[i], i, why);
	return worse ?: err;
}

static int try_pool(struct pmcx_set *set, u32 flags, struct pmcx_refusal *why)
{
	int err;

	if (flags & PMCX_SET_POOL_ONLY || set->target.scope == PMCX_SCOPE_CGROUP)
		return require_pool(set, why);
	/* Ordinary counters go with a task where the pool may not. */
	if (flags & PMCX_SET_NO_POOL ||
	    !cpumask_subset(set->target.cpus, set->object->client->cpus))
		return 0;

	err = claim_pool(set, why);
	if (set->claim ||
	    (why->reason != PMCX_REASON_NO_PRIVILEGE && why->reason != PMCX_REASON_NO_COUNTER &&
	     why->reason != PMCX_REASON_KERNEL_LACKS))
		return err;
	*why = (struct pmcx_refusal){ .index = PMCX_NO_INDEX };
	return 0;
}

static int check_scope(const struct pmcx_set *set, struct pmcx_refusal *why)
{
	const enum pmcx_scope scope = set->target.scope;
	unsigned int i;

	for (i = 0; i < set->nr_events; i++)
		if ((set->specs[i].kind == PMCX_KIND_UNCORE && scope != PMCX_SCOPE_CPUS) ||
		    (set->specs[i].kind == PMCX_KIND_OTHER && scope == PMCX_SCOPE_CGROUP))
			return pmcx_refuse(why, PMCX_REASON_NOT_PER_TASK, i, 0);
	return 0;
}

int pmcx_set_begin(struct pmcx_set *set, const struct pmcx_set_open *request,
		   struct pmcx_refusal *why)
{
	const u32 flags = request->header.flags;
	int err;

	set->on_exec = flags & PMCX_SET_ON_EXEC;
	err = check_scope(set, why) ?: follow_writes(set, why) ?: try_pool(set, flags, why);
	if (err)
		return err;
	set->ops = scopes[request->scope];
	err = set->ops->open(set, request, why);
	if (err)
		return err;

	if (!(flags & PMCX_SET_STOPPED)) {
		mutex_lock(&set->lock);
		/* A snapshot would leave out an exec, or overflows, that have come already. */
		set->started = set->on_exec || set->overflow;
		set_started(set, true);
		mutex_unlock(&set->lock);
	}
	pmcx_power_register(&set->watch, power_changed);
	return 0;
}

static int take_events(struct pmcx_set *set, const struct pmcx_event __user *events,
		       struct pmcx_refusal *why)
{
	struct pmcx_event event;
	unsigned int i;
	int err;

	for (i = 0; i < set->nr_events; i++) {
		if (copy_from_user(&event, &events[i], sizeof(event)))
			return -EFAULT;
		err = pmcx_event_check(&set->specs[i], &event, set->object->client, i, why);
		if (err)
			return err;
		set->rights |= set->specs[i].rights;
	}
	return 0;
}

struct pmcx_set *pmcx_set_create(struct pmcx_object *object, const struct pmcx_set_open *request,
				 struct pmcx_refusal *why)
{
	struct pmcx_set *set;
	int err;

	set = kzalloc(struct_size(set, specs, request->nr_events) +
		      request->nr_events * (sizeof(*set->top.cells) + sizeof(*set->progress.seen)),
		      GFP_KERNEL_ACCOUNT);
	if (!set)
		return ERR_PTR(-ENOMEM);
	mutex_init(&set->lock);
	set->object = object;
	set->nr_events = request->nr_events;
	set->top.cells = (struct pmcx_cell *)(set->specs + set->nr_events);
	set->progress.seen = (struct pmcx_count *)(set->top.cells + set->nr_events);
	INIT_LIST_HEAD(&set->lines);
	list_add(&set->top.node, &set->lines);

	err = pmcx_target_init(&set->target, object->client, request->scope, request->target,
			       &request->cpus, why);
	if (err)
		goto free_set;
	err = take_events(set, u64_to_user_ptr(request->events), why);
	if (!err)
		return set;

	pmcx_target_destroy(&set->target);
free_set:
	kfree(set);
	return ERR_PTR(err);
}
