/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_OVERWRITE_H
#define PMCX_OVERWRITE_H

#include <linux/perf_event.h>
#include <linux/pmcx.h>

/* Between these, other tools' writes to the core PMU are noticed. */
int pmcx_overwrites_get(struct pmcx_refusal *why);
void pmcx_overwrites_put(void);

/* Overwrites are numbered from 1: the latest on any CPU, the latest on one, and a new one. */
u64 pmcx_last_overwrite(void);
u64 pmcx_last_overwrite_on(unsigned int cpu);
u64 pmcx_next_overwrite(void);

/* The task that was running when @cpu's counters were all stopped, if they still are. */
const struct task_struct *pmcx_halted_task(unsigned int cpu);

/* With interrupts off, and not from within perf. The first is fit to call on other CPUs. */
void pmcx_check_halted(void *unused);
bool pmcx_counter_is_intact(const struct perf_event *event);

#endif
