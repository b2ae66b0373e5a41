// SPDX-License-Identifier: GPL-2.0
/*
 * Sets that count each cgroup of a subtree. A meter charges only the cgroup that
 * a task is in; ancestors are summed when the set is read.
 */
#include <linux/memcontrol.h>
#include <linux/slab.h>

#include "compat.h"
#include "ioctl.h"
#include "moves.h"
#include "probe.h"
#include "subtree.h"
#include "tally.h"

#ifdef CONFIG_CGROUPS

/* Removed cgroups wait to be read. In a set that nobody reads, at most about so many. */
#define UNREAD_MAX	4096

static struct pmcx_probe cgroup_probes[] = {
	{ "cgroup_mkdir", pmcx_mkdir_probe },
	{ "cgroup_attach_task", pmcx_move_probe },
	{}
};

/* Folds into their parents the removed cgroups that table @shown, or an earlier one, had. */
static void drop_removed(struct cgroup_scope *scope, u64 shown)
{
	struct pmcx_set *set = scope->set;
	struct pmcx_line *line, *next;
	unsigned int i;

	list_for_each_entry_safe_reverse(line, next, &set->lines, node) {
		struct cgroup_node *node;

		if (!line->flags || !line->parent)
			continue;
		node = node_of(scope, line);
		if (node->last_table > shown || READ_ONCE(node->children))
			continue;

		for (i = 0; i < set->nr_events; i++) {
			const struct pmcx_totals last = pmcx_cell_totals(&line->cells[i],
									 set->started);

			pmcx_totals_add(&line->parent->cells[i].offset, &last);
		}
		pmcx_subtree_drop(scope, node);
	}
}

/* A CPU that is idle, or busy outside every subtree, has nothing to add. */
static bool must_settle(int cpu, void *data)
{
	const struct cgroup_scope *scope = data;

	return !scope->settled || READ_ONCE(per_cpu_ptr(pmcx_meters, cpu)->cgroup);
}

static void cgroup_sync(struct pmcx_set *set)
{
	struct cgroup_scope *scope = set->state;
	const u64 delivered = READ_ONCE(set->delivered);
	struct pmcx_line *line;
	unsigned int cpu;

	raw_spin_lock_irq(&pmcx_table_lock);
	list_splice_tail_init(&scope->arrivals, &set->lines);
	if (scope->missed)
		set->status |= PMCX_COUNT_MISSED;
	if (delivered != scope->delivered)
		scope->nr_unread = 0;
	scope->delivered = delivered;
	raw_spin_unlock_irq(&pmcx_table_lock);
	drop_removed(scope, delivered);

	/* Once a meter has settled, it does not charge a cgroup that was removed before. */
	list_for_each_entry(line, &set->lines, node) {
		struct cgroup_node *node = node_of(scope, line);

		if (!(READ_ONCE(node->cgroup->self.flags) & CSS_ONLINE) && !line->flags) {
			line->flags = PMCX_ROW_REMOVED;
			node->last_table = set->tables + 1;
			scope->settled = false;
		}
	}
	on_each_cpu_cond_mask(must_settle, pmcx_meter_settle_ipi, scope, true, set->target.cpus);
	scope->settled = true;

	list_for_each_entry(line, &set->lines, node)
		pmcx_tally_read(node_of(scope, line)->tally, line->cells);
	for_each_cpu(cpu, set->target.cpus) {
		list_for_each_entry(line, &set->lines, node)
			pmcx_tally_add_cpu(node_of(scope, line)->tally, cpu, line->cells);
		cond_resched();
	}
}

static void upkeep(struct work_struct *work)
{
	struct cgroup_scope *scope = container_of(work, struct cgroup_scope, kick.work);
	struct mem_cgroup *own = pmcx_charge_to(scope->memcg);
	struct pmcx_set *set = scope->set;
	bool crowded, missed;

	pmcx_subtree_refill(scope);

	mutex_lock(&set->lock);
	raw_spin_lock_irq(&pmcx_table_lock);
	crowded = scope->nr_unread > UNREAD_MAX || pmcx_subtree_nearly_full(scope);
	if (crowded)
		scope->nr_unread = 0;
	missed = scope->missed;
	scope->missed = false;
	raw_spin_unlock_irq(&pmcx_table_lock);

	if (crowded) {
		cgroup_sync(set);
		drop_removed(scope, U64_MAX);
	}
	if (missed) {
		set->status |= PMCX_COUNT_MISSED;
		pmcx_subtree_follow(scope, scope->top->cgroup);
		scope->settled = false;
	}
	mutex_unlock(&set->lock);
	pmcx_charge_to(own);
}

static int cgroup_open(struct pmcx_set *set, const struct pmcx_set_open *request,
		       struct pmcx_refusal *why)
{
	struct cgroup_scope *scope = kzalloc(sizeof(*scope), GFP_KERNEL_ACCOUNT);
	struct cgroup *top;
	int err;

	if (!scope)
		return -ENOMEM;
	scope->set = set;
	scope->memcg = get_mem_cgroup_from_mm(current->mm);
	INIT_LIST_HEAD(&scope->reserve);
	INIT_LIST_HEAD(&scope->arrivals);
	pmcx_kick_init(&scope->kick, upkeep);
	set->state = scope;
	atomic_inc(&pmcx_cgroup_sets);

	err = pmcx_probes_get(cgroup_probes, why);
	if (err)
		return err;
	scope->probing = true;

	top = cgroup_get_from_fd(request->target);
	if (IS_ERR(top))
		return pmcx_refuse(why, PMCX_REASON_NOT_CGROUP2, PMCX_NO_INDEX, 0);
	err = pmcx_subtree_follow(scope, top);
	cgroup_put(top);

	/* The worker may have synced during the walk. */
	mutex_lock(&set->lock);
	scope->settled = false;
	mutex_unlock(&set->lock);
	if (err == -ERANGE)
		return pmcx_refuse(why, PMCX_REASON_LIMIT, PMCX_NO_INDEX, PMCX_MAX_CGROUPS);
	return err;
}

static void cgroup_close(struct pmcx_set *set)
{
	struct cgroup_scope *scope = set->state;

	if (!scope)
		return;

	raw_spin_lock_irq(&pmcx_table_lock);
	scope->closing = true;
	raw_spin_unlock_irq(&pmcx_table_lock);
	pmcx_kick_flush(&scope->kick);

	pmcx_subtree_clear(scope);
	if (scope->probing)
		pmcx_probes_put(cgroup_probes);
	atomic_dec(&pmcx_cgroup_sets);
	mem_cgroup_put(scope->memcg);
}
#else
static int cgroup_open(struct pmcx_set *set, const struct pmcx_set_open *request,
		       struct pmcx_refusal *why)
{
	return pmcx_refuse(why, PMCX_REASON_KERNEL_LACKS, PMCX_NO_INDEX, 0);
}

static void cgroup_close(struct pmcx_set *set)
{
}

#define cgroup_sync	NULL
#endif

static void cgroup_free_scope(struct pmcx_set *set)
{
	kfree(set->state);
}

const struct pmcx_scope_ops pmcx_cgroup_scope = {
	.open	= cgroup_open,
	.sync	= cgroup_sync,
	.close	= cgroup_close,
	.free	= cgroup_free_scope,
};
