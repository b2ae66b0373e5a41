/* SPDX-License-Identifier: GPL-2.0 */
/* Who follows which task or cgroup: the table that the probes look things up in. */
#ifndef PMCX_TABLE_H
#define PMCX_TABLE_H

#include <linux/hashtable.h>
#include <linux/spinlock.h>

#define PMCX_TABLE_BITS	14

/**
 * struct pmcx_link - one follower of one task or cgroup
 * @hash: changed under pmcx_table_lock, and read under RCU
 * @key: the task or the cgroup
 * @tally: is charged for what that runs; NULL if nothing is
 */
struct pmcx_link {
	struct hlist_node hash;
	const void *key;
	struct pmcx_tally *tally;
};

extern raw_spinlock_t pmcx_table_lock;
extern struct hlist_head pmcx_table[1 << PMCX_TABLE_BITS];

static inline struct hlist_head *pmcx_bucket(const void *key)
{
	return &pmcx_table[hash_ptr(key, PMCX_TABLE_BITS)];
}

static __always_inline struct pmcx_link *pmcx_link_from(struct hlist_node __rcu **next,
							const void *key)
{
	struct hlist_node *node;

	for (; (node = rcu_dereference_raw(*next)); next = &hlist_next_rcu(node))
		if (container_of(node, struct pmcx_link, hash)->key == key)
			return container_of(node, struct pmcx_link, hash);
	return NULL;
}

/* Under RCU, or with interrupts off. A link may be removed meanwhile. */
#define pmcx_for_each_link(link, key)						\
	for (link = pmcx_link_from(&hlist_first_rcu(pmcx_bucket(key)), key); link;	\
	     link = pmcx_link_from(&hlist_next_rcu(&link->hash), key))

static inline void pmcx_link_add(struct pmcx_link *link, const void *key,
				 struct pmcx_tally *tally)
{
	lockdep_assert_held(&pmcx_table_lock);
	link->key = key;
	link->tally = tally;
	hlist_add_head_rcu(&link->hash, pmcx_bucket(key));
}

static inline void pmcx_link_del(struct pmcx_link *link)
{
	lockdep_assert_held(&pmcx_table_lock);
	hlist_del_rcu(&link->hash);
}

#endif
