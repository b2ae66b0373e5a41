/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_MOVES_H
#define PMCX_MOVES_H

#include <linux/sched.h>

struct cgroup;

/* For the cgroup_attach_task tracepoint. */
void pmcx_move_probe(void *data, struct cgroup *to, const char *path, struct task_struct *task,
		     bool threadgroup);

void pmcx_moves_init(void);
void pmcx_moves_exit(void);

#endif
