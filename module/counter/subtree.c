// SPDX-License-Identifier: GPL-2.0
/*
 * Following a cgroup subtree: a node for each cgroup, as they come and go. The mkdir
 * probe cannot wait for memory, and on PREEMPT_RT cannot ask for it at all. So nodes
 * come from a reserve, which a worker refills, or the probe if it outruns the worker.
 */
#include <linux/slab.h>
#include <linux/stringhash.h>

#include "counter/subtree.h"
#include "counter/tally.h"

#ifdef CONFIG_CGROUPS

#define RESERVE		(IS_ENABLED(CONFIG_PREEMPT_RT) ? 512 : 128)

/* Removed cgroups wait to be read. In a set that nobody reads, at most about so many. */
#define UNREAD_MAX	4096
/* Dropping them visits every node, so it takes this many arrivals even in a full set. */
#define UNREAD_MIN	256

/* Guests lengthen the chains that each context switch walks. */
#define UNLISTED_MAX	(3 * PMCX_MAX_CGROUPS)
#define GUESTS_MAX	(UNLISTED_MAX + PMCX_MAX_CGROUPS + UNREAD_MAX)

/* A subtree leaves this share of its size in free rows, for the cgroups around it. */
#define HEADROOM_SHARE	16

/* Both are under pmcx_table_lock. */
static LIST_HEAD(scopes);
static DEFINE_HASHTABLE(rows_by_name, 12);

/* A v2 cgroup cannot be renamed. */
static const char *name_of(const struct cgroup *cgroup)
{
	return (const char __force *)cgroup->kn->name;
}

static struct cgroup_node *node_alloc(struct cgroup_scope *scope, gfp_t gfp)
{
	struct cgroup_node *node;

	node = kzalloc(sizeof(*node) + scope->set->nr_events * sizeof(*node->line.cells), gfp);
	if (!node)
		return NULL;
	node->scope = scope;
	node->line.cells = (struct pmcx_cell *)(node + 1);
	node->tally = pmcx_tally_alloc(scope->set->claim, false, gfp);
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

static int reserve_fill(struct cgroup_scope *scope, unsigned int level, gfp_t gfp)
{
	struct cgroup_node *node;
	unsigned long flags;
	bool closing;

	while (READ_ONCE(scope->nr_reserved) < level) {
		node = node_alloc(scope, gfp);
		if (!node)
			return -ENOMEM;
		raw_spin_lock_irqsave(&pmcx_table_lock, flags);
		closing = scope->closing;
		if (!closing) {
			list_add(&node->line.node, &scope->reserve);
			scope->nr_reserved++;
		}
		raw_spin_unlock_irqrestore(&pmcx_table_lock, flags);
		if (closing) {
			node_free(&node->rcu);
			break;
		}
	}
	return 0;
}

int pmcx_subtree_refill(struct cgroup_scope *scope)
{
	return reserve_fill(scope, RESERVE, GFP_KERNEL_ACCOUNT);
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

static u32 name_hash(const struct pmcx_line *parent, const char *name)
{
	return full_name_hash(parent, name, strlen(name));
}

static struct cgroup_node *row_find(const struct pmcx_line *parent, const char *name)
{
	const u32 hash = name_hash(parent, name);
	struct cgroup_node *node;

	hash_for_each_possible(rows_by_name, node, by_name, hash)
		if (node->line.parent == parent && !strcmp(node->line.name, name))
			return node;
	return NULL;
}

/* A removed cgroup holds its ancestors, with their names. */
static bool same_path(struct cgroup *old, struct cgroup *new)
{
	if (old->root != new->root || old->level != new->level)
		return false;
	for (; old != new; old = cgroup_parent(old), new = cgroup_parent(new))
		if (strcmp(name_of(old), name_of(new)))
			return false;
	return true;
}

/*
 * The rows that are free for @cgroup. Each subtree that it lies in holds some back, so
 * whoever fills a delegated one runs out before the cgroups beside and above it do.
 * Removed cgroups that still have a row are among the dying ones.
 */
static int room_for(const struct cgroup_scope *scope, struct cgroup *cgroup)
{
	int sizes = 0;

	while ((cgroup = cgroup_parent(cgroup))->level > scope->top->cgroup->level)
		sizes += min(READ_ONCE(cgroup->nr_descendants) +
			     READ_ONCE(cgroup->nr_dying_descendants), PMCX_MAX_CGROUPS);
	return PMCX_MAX_CGROUPS + 1 - (int)scope->nr_rows - sizes / HEADROOM_SHARE;
}

static struct cgroup_node *node_take(struct cgroup_scope *scope, struct cgroup *cgroup)
{
	struct cgroup_node *node = list_first_entry(&scope->reserve, struct cgroup_node, line.node);

	list_move_tail(&node->line.node, &scope->arrivals);
	scope->nr_reserved--;
	scope->nr_unread++;
	cgroup_get(cgroup);
	node->cgroup = cgroup;
	return node;
}

static void add_row(struct cgroup_node *node, struct cgroup_node *parent)
{
	struct cgroup_scope *scope = node->scope;
	struct pmcx_line *line = line_of(node);

	scope->nr_rows++;
	line->id = cgroup_id(node->cgroup);
	pmcx_link_add(&node->link, node->cgroup, node->tally);
	if (!parent)
		return;

	parent->users++;
	line->parent = line_of(parent);
	line->name = name_of(node->cgroup);
	if (scope->by_path)
		hash_add(rows_by_name, &node->by_name, name_hash(line->parent, line->name));
}

static void add_guest(struct cgroup_node *node, struct cgroup_node *host, bool unlisted)
{
	node->scope->nr_guests++;
	node->host = host;
	node->unlisted = unlisted;
	host->users++;
	pmcx_link_add(&node->link, node->cgroup, host->tally);
	if (unlisted)
		return;
	/* Pairs with is_vacant(), which looks at the heir's cgroup without the table's lock. */
	smp_store_release(&host->heir, node);
}

static void mark_missed(struct cgroup_node *row)
{
	WRITE_ONCE(row->missed, true);
	WRITE_ONCE(row->scope->missed, true);
}

/*
 * Gives @cgroup a node from the reserve, if it belongs to the set and has none. If it is
 * @late, tasks may have run in it. Returns the node that would have been its parent or its
 * host if the reserve is empty, and otherwise NULL.
 */
static struct cgroup_node *node_add(struct cgroup_scope *scope, struct cgroup *cgroup, bool late)
{
	struct cgroup_node *parent = node_find(scope, cgroup_parent(cgroup));
	struct cgroup_node *above = parent ? parent->host ?: parent : NULL;
	struct cgroup_node *before = NULL, *node;
	int room = 0;

	if (node_find(scope, cgroup) || pmcx_cgroup_removed(cgroup))
		return NULL;
	if (!parent) {
		if (!scope->by_path || !same_path(scope->top->cgroup, cgroup))
			return NULL;
		before = scope->top;
	} else if (!parent->unlisted) {
		before = scope->by_path ? row_find(line_of(above), name_of(cgroup)) : NULL;
		room = room_for(scope, cgroup);
		scope->tight |= room < UNREAD_MIN;
	}

	if (before ? scope->nr_guests >= GUESTS_MAX :
		     room <= 0 && scope->nr_guests >= UNLISTED_MAX) {
		mark_missed(before ?: above);
		scope->nr_unread++;
		return NULL;
	}
	if (!scope->nr_reserved)
		return before ?: above;

	node = node_take(scope, cgroup);
	if (before || room <= 0)
		add_guest(node, before ?: above, !before);
	else
		add_row(node, above);
	if (late)
		mark_missed(node->host ?: node);
	return NULL;
}

/* Takes @node out of the set, unless it has users. Its memory lasts for an RCU grace period. */
bool pmcx_subtree_drop(struct cgroup_scope *scope, struct cgroup_node *node)
{
	raw_spin_lock_irq(&pmcx_table_lock);
	if (node->users) {
		raw_spin_unlock_irq(&pmcx_table_lock);
		return false;
	}
	pmcx_link_del(&node->link);
	list_del(&node->line.node);
	hash_del(&node->by_name);
	if (node->host) {
		scope->nr_guests--;
		node->host->users--;
		if (node->host->heir == node)
			WRITE_ONCE(node->host->heir, NULL);
	} else {
		scope->nr_rows--;
		if (node->line.parent)
			node_of(scope, node->line.parent)->users--;
	}
	raw_spin_unlock_irq(&pmcx_table_lock);
	call_rcu(&node->rcu, node_free);
	return true;
}

/* Whether removed cgroups cannot wait for the next table. */
bool pmcx_subtree_crowded(const struct cgroup_scope *scope)
{
	lockdep_assert_held(&pmcx_table_lock);
	return scope->nr_unread > (scope->tight ? UNREAD_MIN : UNREAD_MAX);
}

static void help_the_workers(const struct cgroup *cgroup)
{
	struct pmcx_link *link;

	rcu_read_lock();
	pmcx_for_each_link(link, cgroup) {
		struct cgroup_scope *scope = container_of(link, struct cgroup_node, link)->scope;
		struct mem_cgroup *own = pmcx_charge_to(scope->memcg);

		reserve_fill(scope, RESERVE / 2, GFP_NOWAIT | __GFP_NOWARN | __GFP_ACCOUNT);
		pmcx_charge_to(own);
	}
	rcu_read_unlock();
}

void pmcx_mkdir_probe(void *data, struct cgroup *cgroup, const char *path)
{
	struct cgroup_scope *scope;
	unsigned long flags;

	raw_spin_lock_irqsave(&pmcx_table_lock, flags);
	list_for_each_entry(scope, &scopes, node) {
		struct cgroup_node *lacking = node_add(scope, cgroup, false);

		if (lacking) {
			mark_missed(lacking);
			scope->behind = true;
		}
		if (scope->nr_reserved < RESERVE * 7 / 8 || pmcx_subtree_crowded(scope))
			pmcx_defer(&scope->kick);
	}
	raw_spin_unlock_irqrestore(&pmcx_table_lock, flags);

	if (!IS_ENABLED(CONFIG_PREEMPT_RT))
		help_the_workers(cgroup);
}

static int follow(struct cgroup_scope *scope, struct cgroup *cgroup, bool late)
{
	bool lacking;
	int err;

	do {
		err = pmcx_subtree_refill(scope);
		if (err)
			return err;
		raw_spin_lock_irq(&pmcx_table_lock);
		lacking = !scope->closing && node_add(scope, cgroup, late);
		raw_spin_unlock_irq(&pmcx_table_lock);
	} while (lacking);
	return 0;
}

static int walk(struct cgroup_scope *scope, struct cgroup *from, bool late)
{
	struct cgroup_subsys_state *css;
	int err = 0;

	rcu_read_lock();
	css_for_each_descendant_pre(css, &from->self) {
		/* A reference lets the walk leave RCU and go on. */
		if (!css_tryget(css))
			continue;
		rcu_read_unlock();
		err = follow(scope, css->cgroup, late);
		cond_resched();
		rcu_read_lock();
		css_put(css);
		if (err)
			break;
	}
	rcu_read_unlock();
	return err;
}

/* Gives a node to each cgroup from @top down, and from now on to each new one. */
int pmcx_subtree_follow(struct cgroup_scope *scope, struct cgroup *top)
{
	const int err = pmcx_subtree_refill(scope);

	if (err)
		return err;
	raw_spin_lock_irq(&pmcx_table_lock);
	scope->top = node_take(scope, top);
	list_del_init(&scope->top->line.node);
	add_row(scope->top, NULL);
	list_add(&scope->node, &scopes);
	raw_spin_unlock_irq(&pmcx_table_lock);
	return walk(scope, top, false);
}

/* Finds the cgroups that the probe had no node for. */
void pmcx_subtree_catch_up(struct cgroup_scope *scope)
{
	struct cgroup *from = scope->top->cgroup;

	while (scope->by_path && pmcx_cgroup_removed(from))
		from = cgroup_parent(from);
	if (!walk(scope, from, true))
		return;
	raw_spin_lock_irq(&pmcx_table_lock);
	scope->behind = true;
	raw_spin_unlock_irq(&pmcx_table_lock);
}

/* A node comes after those that it uses. */
static void drop_all(struct cgroup_scope *scope, struct list_head *list)
{
	struct pmcx_line *line, *next;

	list_for_each_entry_safe_reverse(line, next, list, node) {
		pmcx_subtree_drop(scope, node_of(scope, line));
		cond_resched();
	}
}

void pmcx_subtree_clear(struct cgroup_scope *scope)
{
	struct pmcx_line *line, *next;

	raw_spin_lock_irq(&pmcx_table_lock);
	scope->closing = true;
	if (scope->top)
		list_del(&scope->node);
	raw_spin_unlock_irq(&pmcx_table_lock);
	pmcx_deferred_flush(&scope->kick);

	if (scope->top) {
		drop_all(scope, &scope->arrivals);
		drop_all(scope, &scope->guests);
		drop_all(scope, &scope->set->lines);
	}
	list_for_each_entry_safe(line, next, &scope->reserve, node)
		node_free(&node_of(scope, line)->rcu);
}

#endif
