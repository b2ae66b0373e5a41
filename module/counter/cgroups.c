// SPDX-License-Identifier: GPL-2.0
/*
 * Sets that count each cgroup of a subtree. A meter charges only the cgroup that
 * a task is in; ancestors are summed when the set is read.
 */
#include <linux/cgroup.h>
#include <linux/irq_work.h>
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "ioctl.h"
#include "moves.h"
#include "probe.h"
#include "set.h"
#include "table.h"
#include "tally.h"

#ifdef CONFIG_CGROUPS

/* Nodes kept ready for mkdir_probe(), which cannot allocate. */
#define RESERVE		128

/* Removed cgroups wait to be read. In a set that nobody reads, at most about so many. */
#define UNREAD_MAX	4096

/**
 * struct cgroup_node - one cgroup of one set
 * @link: in the table
 * @line: the top cgroup's cells are the set's top line's
 * @scope: the set's
 * @tally: charged for tasks directly in it
 * @cgroup: holds a reference, so the name outlasts rmdir
 * @children: nodes whose parent it is, under pmcx_table_lock
 * @last_table: once it is removed and settled, the first table that shows so
 * @rcu: to free it
 */
struct cgroup_node {
	struct pmcx_link link;
	struct pmcx_line line;
	struct cgroup_scope *scope;
	struct pmcx_tally *tally;
	struct cgroup *cgroup;
	unsigned int children;
	u64 last_table;
	struct rcu_head rcu;
};

/**
 * struct cgroup_scope - the state of such a set
 * @set: it belongs to
 * @top: the node of the subtree's root
 * @memcg: the opener's, which pays for the nodes
 * @kick: queues @work
 * @work: refills @reserve, and makes up for what was missed
 * @probing: it holds the probes
 * @delivered: the set's, at the last sync
 * @reserve: unused nodes. This and the rest are under pmcx_table_lock
 * @arrivals: nodes in the table that are not yet among the set's lines
 * @nr_reserved: in @reserve
 * @nr_nodes: in the table
 * @nr_unread: arrivals since removed cgroups were last dropped
 * @missed: some cgroup has no node
 * @closing: no more nodes are added
 */
struct cgroup_scope {
	struct pmcx_set *set;
	struct cgroup_node *top;
	struct mem_cgroup *memcg;
	struct irq_work kick;
	struct work_struct work;
	bool probing;
	u64 delivered;
	struct list_head reserve;
	struct list_head arrivals;
	unsigned int nr_reserved;
	unsigned int nr_nodes;
	unsigned int nr_unread;
	bool missed;
	bool closing;
};

static struct cgroup_node *node_of(struct cgroup_scope *scope, struct pmcx_line *line)
{
	return line == &scope->set->top ? scope->top : container_of(line, struct cgroup_node, line);
}

static struct pmcx_line *line_of(struct cgroup_node *node)
{
	return node == node->scope->top ? &node->scope->set->top : &node->line;
}

static struct cgroup_node *node_alloc(struct cgroup_scope *scope)
{
	struct cgroup_node *node;

	node = kzalloc(sizeof(*node) + scope->set->nr_events * sizeof(*node->line.cells),
		       GFP_KERNEL_ACCOUNT);
	if (!node)
		return NULL;
	node->scope = scope;
	node->line.cells = (struct pmcx_cell *)(node + 1);
	node->tally = pmcx_tally_alloc(scope->set->claim, false);
	if (node->tally)
		return node;
	kfree(node);
	return NULL;
}

static void node_free(struct rcu_head *rcu)
{
	struct cgroup_node *node = container_of(rcu, struct cgroup_node, rcu);

	if (node->cgroup)
		cgroup_put(node->cgroup);
	pmcx_tally_free(node->tally);
	kfree(node);
}

static struct cgroup_node *node_find(const struct cgroup_scope *scope, const struct cgroup *cgroup)
{
	struct pmcx_link *link;

	lockdep_assert_held(&pmcx_table_lock);
	pmcx_for_each_link(link, cgroup) {
		struct cgroup_node *node = container_of(link, struct cgroup_node, link);

		if (node->scope == scope)
			return node;
	}
	return NULL;
}

/* Gives @cgroup a node from the reserve, unless it has one. */
static int node_add(struct cgroup_scope *scope, struct cgroup_node *parent, struct cgroup *cgroup)
{
	struct cgroup_node *node;

	if (node_find(scope, cgroup))
		return 0;
	if (scope->nr_nodes > PMCX_MAX_CGROUPS)
		return -ERANGE;
	if (!scope->nr_reserved)
		return -EAGAIN;

	node = list_first_entry(&scope->reserve, struct cgroup_node, line.node);
	list_del(&node->line.node);
	scope->nr_reserved--;
	scope->nr_nodes++;
	scope->nr_unread++;

	cgroup_get(cgroup);
	node->cgroup = cgroup;
	if (parent) {
		parent->children++;
		node->line.parent = line_of(parent);
		/* A v2 cgroup cannot be renamed. */
		node->line.name = (const char __force *)cgroup->kn->name;
		list_add_tail(&node->line.node, &scope->arrivals);
	} else {
		scope->top = node;
	}
	line_of(node)->id = cgroup_id(cgroup);
	pmcx_link_add(&node->link, cgroup, node->tally);
	return 0;
}

/* Its children have gone already. */
static void node_del(struct cgroup_scope *scope, struct cgroup_node *node)
{
	raw_spin_lock_irq(&pmcx_table_lock);
	pmcx_link_del(&node->link);
	if (node != scope->top) {
		list_del(&node->line.node);
		node_of(scope, node->line.parent)->children--;
	}
	scope->nr_nodes--;
	raw_spin_unlock_irq(&pmcx_table_lock);
	call_rcu(&node->rcu, node_free);
}

static void mkdir_probe(void *data, struct cgroup *cgroup, const char *path)
{
	struct pmcx_link *link;
	unsigned long flags;

	raw_spin_lock_irqsave(&pmcx_table_lock, flags);
	pmcx_for_each_link(link, cgroup_parent(cgroup)) {
		struct cgroup_node *parent = container_of(link, struct cgroup_node, link);
		struct cgroup_scope *scope = parent->scope;

		if (scope->closing)
			continue;
		if (node_add(scope, parent, cgroup))
			scope->missed = true;
		if (scope->missed || scope->nr_reserved < RESERVE - RESERVE / 8 ||
		    scope->nr_nodes > PMCX_MAX_CGROUPS - RESERVE)
			irq_work_queue(&scope->kick);
	}
	raw_spin_unlock_irqrestore(&pmcx_table_lock, flags);
}

static struct pmcx_probe cgroup_probes[] = {
	{ "cgroup_mkdir", mkdir_probe },
	{ "cgroup_attach_task", pmcx_move_probe },
	{}
};

static int reserve_fill(struct cgroup_scope *scope)
{
	struct cgroup_node *node;

	while (READ_ONCE(scope->nr_reserved) < RESERVE) {
		node = node_alloc(scope);
		if (!node)
			return -ENOMEM;
		raw_spin_lock_irq(&pmcx_table_lock);
		list_add(&node->line.node, &scope->reserve);
		scope->nr_reserved++;
		raw_spin_unlock_irq(&pmcx_table_lock);
	}
	return 0;
}

static int follow(struct cgroup_scope *scope, struct cgroup *cgroup)
{
	struct cgroup_node *parent;
	int err;

	do {
		err = reserve_fill(scope);
		if (err)
			return err;
		raw_spin_lock_irq(&pmcx_table_lock);
		parent = node_find(scope, cgroup_parent(cgroup));
		if (parent || !scope->top)
			err = node_add(scope, parent, cgroup);
		raw_spin_unlock_irq(&pmcx_table_lock);
	} while (err == -EAGAIN);
	return err;
}

static int follow_subtree(struct cgroup_scope *scope, struct cgroup *top)
{
	struct cgroup_subsys_state *css;
	int err = 0;

	rcu_read_lock();
	css_for_each_descendant_pre(css, &top->self) {
		/* A reference lets the walk leave RCU and go on. */
		if (!(css->flags & CSS_ONLINE) || !css_tryget(css))
			continue;
		rcu_read_unlock();
		err = follow(scope, css->cgroup);
		cond_resched();
		rcu_read_lock();
		css_put(css);
		if (err)
			break;
	}
	rcu_read_unlock();
	return err;
}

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
		node_del(scope, node);
	}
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
		}
	}
	on_each_cpu_mask(set->target.cpus, pmcx_meter_settle_ipi, NULL, true);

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
	struct cgroup_scope *scope = container_of(work, struct cgroup_scope, work);
	struct mem_cgroup *own = set_active_memcg(scope->memcg);
	struct pmcx_set *set = scope->set;
	bool crowded, missed;

	reserve_fill(scope);

	mutex_lock(&set->lock);
	raw_spin_lock_irq(&pmcx_table_lock);
	crowded = scope->nr_unread > UNREAD_MAX || scope->nr_nodes > PMCX_MAX_CGROUPS - RESERVE;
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
		follow_subtree(scope, scope->top->cgroup);
	}
	mutex_unlock(&set->lock);
	set_active_memcg(own);
}

static void kick_upkeep(struct irq_work *kick)
{
	queue_work(system_highpri_wq, &container_of(kick, struct cgroup_scope, kick)->work);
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
	INIT_WORK(&scope->work, upkeep);
	init_irq_work(&scope->kick, kick_upkeep);
	set->state = scope;
	atomic_inc(&pmcx_cgroup_sets);

	err = pmcx_probes_get(cgroup_probes, why);
	if (err)
		return err;
	scope->probing = true;

	top = cgroup_get_from_fd(request->target);
	if (IS_ERR(top))
		return pmcx_refuse(why, PMCX_REASON_NOT_CGROUP2, PMCX_NO_INDEX, 0);
	err = follow(scope, top) ?: follow_subtree(scope, top);
	cgroup_put(top);
	if (err == -ERANGE)
		return pmcx_refuse(why, PMCX_REASON_LIMIT, PMCX_NO_INDEX, PMCX_MAX_CGROUPS);
	return err;
}

static void cgroup_close(struct pmcx_set *set)
{
	struct cgroup_scope *scope = set->state;
	struct pmcx_line *line, *next;

	if (!scope)
		return;

	raw_spin_lock_irq(&pmcx_table_lock);
	scope->closing = true;
	raw_spin_unlock_irq(&pmcx_table_lock);
	irq_work_sync(&scope->kick);
	cancel_work_sync(&scope->work);

	list_splice_tail_init(&scope->arrivals, &set->lines);
	list_for_each_entry_safe_reverse(line, next, &set->lines, node) {
		if (scope->top)
			node_del(scope, node_of(scope, line));
		cond_resched();
	}
	list_for_each_entry_safe(line, next, &scope->reserve, node)
		node_free(&node_of(scope, line)->rcu);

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
