// SPDX-License-Identifier: GPL-2.0
/*
 * A task that changes cgroup while it runs. Its meter noted the old one at the
 * last switch, and must charge that only for the time until now.
 */
#include <linux/sched/signal.h>
#include <linux/smp.h>

#include "counter/meter.h"
#include "counter/moves.h"

/* The tracepoint fires under one global lock, so only one CPU uses these at a time. */
static DEFINE_PER_CPU_ALIGNED(call_single_data_t, settle_calls);

static void settle_if_running(const struct task_struct *task)
{
	const unsigned int cpu = task_cpu(task);

	/* A CPU where the task is not queued yet will see its new cgroup. */
	if (READ_ONCE(task->on_rq) && per_cpu_ptr(pmcx_meters, cpu)->online)
		smp_call_function_single_async(cpu, per_cpu_ptr(&settle_calls, cpu));
}

/* Fires after the move, on the CPU that asked for it, with interrupts off. */
void pmcx_move_probe(void *data, struct cgroup *to, const char *path, struct task_struct *task,
		     bool threadgroup)
{
	struct task_struct *thread;

	/* Pairs with the barrier that the scheduler has before sched_switch. */
	smp_mb();
	if (!threadgroup) {
		settle_if_running(task);
		return;
	}

	rcu_read_lock();
	for_each_thread(task, thread)
		settle_if_running(thread);
	rcu_read_unlock();
}

void __init pmcx_moves_init(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		per_cpu(settle_calls, cpu).func = pmcx_meter_settle_ipi;
}

/* Calls run in order, so this waits for any that is still on its way. */
void pmcx_moves_exit(void)
{
	kick_all_cpus_sync();
}
