/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_SUBTREE_H
#define PMCX_SUBTREE_H

#include <linux/cgroup.h>

#include "kick.h"
#include "set.h"
#include "table.h"

/* Nodes kept ready for the mkdir probe, which cannot allocate. */
#define PMCX_NODE_RESERVE	128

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
 * @kick: refills @reserve, and makes up for what was missed
 * @probing: it holds the probes
 * @settled: every meter has looked since cgroups were last found or removed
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
	struct pmcx_kick kick;
	bool probing;
	bool settled;
	u64 delivered;
	struct list_head reserve;
	struct list_head arrivals;
	unsigned int nr_reserved;
	unsigned int nr_nodes;
	unsigned int nr_unread;
	bool missed;
	bool closing;
};

static inline struct cgroup_node *node_of(struct cgroup_scope *scope, struct pmcx_line *line)
{
	return line == &scope->set->top ? scope->top : container_of(line, struct cgroup_node, line);
}

/* Whether the next cgroups could reach the limit. With the table locked. */
static inline bool pmcx_subtree_nearly_full(const struct cgroup_scope *scope)
{
	return scope->nr_nodes > PMCX_MAX_CGROUPS - PMCX_NODE_RESERVE;
}

/* For the cgroup_mkdir tracepoint. */
void pmcx_mkdir_probe(void *data, struct cgroup *cgroup, const char *path);

int pmcx_subtree_refill(struct cgroup_scope *scope);
int pmcx_subtree_follow(struct cgroup_scope *scope, struct cgroup *top);
void pmcx_subtree_drop(struct cgroup_scope *scope, struct cgroup_node *node);
void pmcx_subtree_clear(struct cgroup_scope *scope);

#endif
