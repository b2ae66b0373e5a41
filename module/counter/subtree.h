/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_SUBTREE_H
#define PMCX_SUBTREE_H

#include <linux/cgroup.h>

#include "core/deferred.h"
#include "counter/set.h"
#include "counter/table.h"

/**
 * struct cgroup_node - one cgroup of one set
 * @link: in the table
 * @line: its row, unless it has a @host. The top cgroup's is the set's top line
 * @scope: the set's
 * @tally: charged for tasks directly in it, and for its guests'
 * @cgroup: holds a reference, so the name outlasts rmdir
 * @host: for a guest, the node whose row it counts in: the one that had its path
 *	before, or else its nearest ancestor with a row
 * @unlisted: it is the latter kind of guest
 * @first_table: the first table that has its row
 * @last_table: once it is removed and settled, the first table that shows so
 * @missed: its row lacks what some cgroup ran. This and the rest are changed under
 *	pmcx_table_lock
 * @heir: the latest guest with its path
 * @users: its guests, and nodes whose parent it is
 * @by_name: among the rows that a cgroup can inherit
 * @rcu: to free it
 */
struct cgroup_node {
	struct pmcx_link link;
	struct pmcx_line line;
	struct cgroup_scope *scope;
	struct pmcx_tally *tally;
	struct cgroup *cgroup;
	struct cgroup_node *host;
	bool unlisted;
	u64 first_table;
	u64 last_table;
	bool missed;
	struct cgroup_node *heir;
	unsigned int users;
	struct hlist_node by_name;
	struct rcu_head rcu;
};

/**
 * struct cgroup_scope - the state of such a set
 * @set: it belongs to
 * @top: the node of the subtree's root
 * @memcg: the opener's, which pays for the nodes
 * @kick: refills @reserve, makes room, and makes up for what was missed
 * @by_path: PMCX_SET_BY_PATH
 * @probing: it holds the probes
 * @settled: every meter has looked since cgroups were last found or removed
 * @delivered: the set's, at the last sync
 * @guests: nodes without a row; like the set's lines, under the set's lock
 * @node: among the scopes that follow mkdir. This and the rest are under pmcx_table_lock
 * @reserve: unused nodes
 * @arrivals: nodes in the table that are not yet among the set's lines or @guests
 * @nr_reserved: in @reserve
 * @nr_rows: nodes in the table that have a row
 * @nr_guests: the other ones
 * @nr_unread: arrivals since removed cgroups were last dropped
 * @tight: one of those found little room for a row, or none
 * @missed: some node is
 * @behind: some cgroup has no node, for want of memory
 * @closing: no more nodes are added
 */
struct cgroup_scope {
	struct pmcx_set *set;
	struct cgroup_node *top;
	struct mem_cgroup *memcg;
	struct pmcx_deferred kick;
	bool by_path;
	bool probing;
	bool settled;
	u64 delivered;
	struct list_head guests;
	struct list_head node;
	struct list_head reserve;
	struct list_head arrivals;
	unsigned int nr_reserved;
	unsigned int nr_rows;
	unsigned int nr_guests;
	unsigned int nr_unread;
	bool tight;
	bool missed;
	bool behind;
	bool closing;
};

static inline struct cgroup_node *node_of(struct cgroup_scope *scope, struct pmcx_line *line)
{
	return line == &scope->set->top ? scope->top : container_of(line, struct cgroup_node, line);
}

static inline struct pmcx_line *line_of(struct cgroup_node *node)
{
	return node == node->scope->top ? &node->scope->set->top : &node->line;
}

#define pmcx_cgroup_removed(cgroup)	(!(READ_ONCE((cgroup)->self.flags) & CSS_ONLINE))

/* For the cgroup_mkdir tracepoint. */
void pmcx_mkdir_probe(void *data, struct cgroup *cgroup, const char *path);

bool pmcx_subtree_crowded(const struct cgroup_scope *scope);
int pmcx_subtree_refill(struct cgroup_scope *scope);
int pmcx_subtree_follow(struct cgroup_scope *scope, struct cgroup *top);
void pmcx_subtree_catch_up(struct cgroup_scope *scope);
bool pmcx_subtree_drop(struct cgroup_scope *scope, struct cgroup_node *node);
void pmcx_subtree_clear(struct cgroup_scope *scope);

#endif
