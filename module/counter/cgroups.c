// SPDX-License-Identifier: GPL-2.0
/*
 * Sets that count each cgroup of a subtree. A meter charges only the cgroup that
 * a task is in; ancestors are summed when the set is read.
 */
#include <linux/memcontrol.h>
#include <linux/slab.h>
#include <trace/events/cgroup.h>

#include "core/compat.h"
#include "core/request.h"
#include "counter/moves.h"
#include "counter/probe.h"
#include "counter/subtree.h"
#include "counter/tally.h"

#ifdef CONFIG_CGROUPS

static struct pmcx_probe cgroup_probes[] = {
	PMCX_PROBE(cgroup_mkdir, pmcx_mkdir_probe),
	PMCX_PROBE(cgroup_attach_task, pmcx_move_probe),
	{}
};

static void admit(struct cgroup_scope *scope, struct cgroup_node *node)
{
	struct pmcx_line *host;

	if (!node->host) {
		node->first_table = scope->set->tables + 1;
		list_move_tail(&node->line.node, &scope->set->lines);
		return;
	}

	host = line_of(node->host);
	if (node->unlisted)
		host->flags |= PMCX_ROW_UNLISTED;
	else
		host->flags &= ~PMCX_ROW_REMOVED;
	pmcx_tally_free(node->tally);
	node->tally = NULL;
	list_move_tail(&node->line.node, &scope->guests);
}

static void admit_arrivals(struct cgroup_scope *scope)
{
	const u64 delivered = READ_ONCE(scope->set->delivered);
	struct cgroup_node *node, *next;
	LIST_HEAD(arrivals);

	raw_spin_lock_irq(&pmcx_table_lock);
	list_splice_init(&scope->arrivals, &arrivals);
	if (delivered != scope->delivered)
		scope->nr_unread = 0;
	scope->delivered = delivered;
	raw_spin_unlock_irq(&pmcx_table_lock);

	list_for_each_entry_safe(node, next, &arrivals, line.node)
		admit(scope, node);
}

/* Drops a removed cgroup's row, unless it still has users, and leaves its parent the counts. */
static void fold(struct cgroup_scope *scope, struct cgroup_node *node)
{
	const struct pmcx_set *set = scope->set;
	struct pmcx_line *line = &node->line, *parent = line->parent;
	const bool shown = node->last_table <= scope->delivered;
	unsigned int i;

	rcu_read_lock();
	if (!pmcx_subtree_drop(scope, node))
		goto unlock;
	for (i = 0; i < set->nr_events; i++) {
		const struct pmcx_totals last = pmcx_cell_totals(&line->cells[i], set->started);

		pmcx_totals_add(&parent->cells[i].offset, &last);
		parent->cells[i].status |= line->cells[i].status;
		if (!shown && last.enabled)
			parent->flags |= PMCX_ROW_UNLISTED;
	}
unlock:
	rcu_read_unlock();
}

/*
 * Drops the rows that the user has seen removed and, if @crowded, the removed ones that no
 * table has had. A row that the user knows of never goes without its last counts.
 */
static void drop_removed(struct cgroup_scope *scope, bool crowded)
{
	struct pmcx_set *set = scope->set;
	struct pmcx_line *line, *next;

	list_for_each_entry_safe_reverse(line, next, &set->lines, node) {
		struct cgroup_node *node;

		if (!(line->flags & PMCX_ROW_REMOVED) || !line->parent)
			continue;
		node = node_of(scope, line);
		if (node->last_table <= scope->delivered ||
		    (crowded && node->first_table > set->tables))
			fold(scope, node);
	}
}

static bool is_vacant(const struct cgroup_node *node)
{
	const struct cgroup_node *heir;

	if (!pmcx_cgroup_removed(node->cgroup))
		return false;
	/* Pairs with add_guest(). */
	heir = smp_load_acquire(&node->heir);
	return !heir || pmcx_cgroup_removed(heir->cgroup);
}

/* Flags the rows whose cgroups are gone, and moves such guests to @leaving. */
static void find_removed(struct cgroup_scope *scope, struct list_head *leaving)
{
	struct cgroup_node *node, *next;
	struct pmcx_line *line;

	list_for_each_entry(line, &scope->set->lines, node) {
		node = node_of(scope, line);
		if (is_vacant(node) && !(line->flags & PMCX_ROW_REMOVED)) {
			line->flags |= PMCX_ROW_REMOVED;
			node->last_table = scope->set->tables + 1;
			scope->settled = false;
		}
	}
	list_for_each_entry_safe(node, next, &scope->guests, line.node) {
		if (pmcx_cgroup_removed(node->cgroup)) {
			list_move(&node->line.node, leaving);
			scope->settled = false;
		}
	}
}

static void mark_missed_rows(struct cgroup_scope *scope)
{
	struct pmcx_line *line;
	unsigned int i;

	list_for_each_entry(line, &scope->set->lines, node)
		if (READ_ONCE(node_of(scope, line)->missed))
			for (i = 0; i < scope->set->nr_events; i++)
				line->cells[i].status |= PMCX_COUNT_MISSED;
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
	struct cgroup_node *guest, *next;
	struct pmcx_line *line;
	LIST_HEAD(leaving);
	unsigned int cpu;

	admit_arrivals(scope);
	drop_removed(scope, false);

	/* Once a meter has settled, it does not charge a cgroup that was removed before. */
	find_removed(scope, &leaving);
	on_each_cpu_cond_mask(must_settle, pmcx_meter_settle_ipi, scope, true, set->target.cpus);
	scope->settled = true;
	list_for_each_entry_safe(guest, next, &leaving, line.node)
		pmcx_subtree_drop(scope, guest);

	list_for_each_entry(line, &set->lines, node)
		pmcx_tally_read(node_of(scope, line)->tally, line->cells);
	for_each_cpu(cpu, set->target.cpus) {
		list_for_each_entry(line, &set->lines, node)
			pmcx_tally_add_cpu(node_of(scope, line)->tally, cpu, line->cells);
		cond_resched();
	}
	if (unlikely(READ_ONCE(scope->missed)))
		mark_missed_rows(scope);
}

static void upkeep(struct work_struct *work)
{
	struct cgroup_scope *scope = container_of(work, struct cgroup_scope, kick.work);
	struct mem_cgroup *own = pmcx_charge_to(scope->memcg);
	struct pmcx_set *set = scope->set;
	bool crowded, behind;

	pmcx_subtree_refill(scope);

	raw_spin_lock_irq(&pmcx_table_lock);
	crowded = pmcx_subtree_crowded(scope);
	if (crowded) {
		scope->nr_unread = 0;
		scope->tight = false;
	}
	behind = scope->behind;
	scope->behind = false;
	raw_spin_unlock_irq(&pmcx_table_lock);

	if (crowded || behind) {
		mutex_lock(&set->lock);
		if (crowded) {
			cgroup_sync(set);
			drop_removed(scope, true);
		}
		if (behind) {
			pmcx_subtree_catch_up(scope);
			scope->settled = false;
		}
		mutex_unlock(&set->lock);
	}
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
	scope->by_path = request->header.flags & PMCX_SET_BY_PATH;
	INIT_LIST_HEAD(&scope->guests);
	INIT_LIST_HEAD(&scope->reserve);
	INIT_LIST_HEAD(&scope->arrivals);
	pmcx_deferred_init(&scope->kick, upkeep);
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
	return err;
}

static void cgroup_close(struct pmcx_set *set)
{
	struct cgroup_scope *scope = set->state;

	if (!scope)
		return;

	pmcx_subtree_clear(scope);
	if (scope->probing)
		pmcx_probes_put(cgroup_probes);
	atomic_dec(&pmcx_cgroup_sets);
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
	struct cgroup_scope *scope = set->state;

	if (scope)
		mem_cgroup_put(scope->memcg);
	kfree(scope);
}

const struct pmcx_scope_ops pmcx_cgroup_scope = {
	.open	= cgroup_open,
	.sync	= cgroup_sync,
	.close	= cgroup_close,
	.free	= cgroup_free_scope,
};
