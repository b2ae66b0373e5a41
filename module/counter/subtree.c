// SPDX-License-Identifier: GPL-2.0
/* Following a cgroup subtree: a node for each cgroup, as they come and go. */
#include <linux/slab.h>

#include "subtree.h"
#include "tally.h"

#ifdef CONFIG_CGROUPS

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
void pmcx_subtree_drop(struct cgroup_scope *scope, struct cgroup_node *node)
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

void pmcx_mkdir_probe(void *data, struct cgroup *cgroup, const char *path)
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
		if (scope->missed || scope->nr_reserved < PMCX_NODE_RESERVE * 7 / 8 ||
		    pmcx_subtree_nearly_full(scope))
			pmcx_kick(&scope->kick);
	}
	raw_spin_unlock_irqrestore(&pmcx_table_lock, flags);
}

int pmcx_subtree_refill(struct cgroup_scope *scope)
{
	struct cgroup_node *node;

	while (READ_ONCE(scope->nr_reserved) < PMCX_NODE_RESERVE) {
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
		err = pmcx_subtree_refill(scope);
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

/* Gives a node to each cgroup from @top down that has none. */
int pmcx_subtree_follow(struct cgroup_scope *scope, struct cgroup *top)
{
	struct cgroup_subsys_state *css;
	int err = follow(scope, top);

	if (err)
		return err;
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

/* Once nothing can add to it. */
void pmcx_subtree_clear(struct cgroup_scope *scope)
{
	struct pmcx_set *set = scope->set;
	struct pmcx_line *line, *next;

	list_splice_tail_init(&scope->arrivals, &set->lines);
	list_for_each_entry_safe_reverse(line, next, &set->lines, node) {
		if (scope->top)
			pmcx_subtree_drop(scope, node_of(scope, line));
		cond_resched();
	}
	list_for_each_entry_safe(line, next, &scope->reserve, node)
		node_free(&node_of(scope, line)->rcu);
}

#endif
