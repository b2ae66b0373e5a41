/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_TARGET_H
#define PMCX_TARGET_H

#include <linux/cpumask.h>
#include <linux/pmcx.h>

struct pmcx_client;
struct pmcx_roster;

/**
 * struct pmcx_target - whose events a set or a stream is for
 * @scope: which kind
 * @task: the thread, or one of the process; holds a reference
 * @cpus: those asked for, or else those where the tasks may run at present
 * @rights: the PMCX_RIGHT_* that it needs, whatever the events
 */
struct pmcx_target {
	enum pmcx_scope scope;
	struct task_struct *task;
	cpumask_var_t cpus;
	u32 rights;
};

/* @id is a request's target. A cgroup's is left to the caller. */
int pmcx_target_init(struct pmcx_target *target, const struct pmcx_client *client, u32 scope,
		     s32 id, const struct pmcx_cpumask *cpus, struct pmcx_refusal *why);
void pmcx_target_destroy(struct pmcx_target *target);

bool pmcx_target_allowed(const struct pmcx_target *target, const struct pmcx_client *client);

/*
 * Puts each thread of the target on @roster, and then calls @attach for it. That
 * may sleep, and returns -ESRCH for a thread that has gone.
 */
int pmcx_target_attach(struct pmcx_target *target, const struct pmcx_client *client,
		       struct pmcx_roster *roster, bool on_exec,
		       int (*attach)(struct task_struct *task, void *data), void *data,
		       struct pmcx_refusal *why);

#endif
