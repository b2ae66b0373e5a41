/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_DEFERRED_H
#define PMCX_DEFERRED_H

#include <linux/irq_work.h>
#include <linux/workqueue.h>

#include "core/compat.h"

/* For the module's work. Unbound, since a real-time task may never leave a CPU. */
extern struct workqueue_struct *pmcx_wq;

/* Work that an NMI or a scheduler probe may ask for, where queue_work() could deadlock. */
struct pmcx_deferred {
	struct irq_work irq;
	struct work_struct work;
};

static inline void pmcx_deferred_queue(struct irq_work *irq)
{
	queue_work(pmcx_wq, &container_of(irq, struct pmcx_deferred, irq)->work);
}

/* Hard, or on PREEMPT_RT each flush would wait for an RCU grace period. */
static inline void pmcx_deferred_init(struct pmcx_deferred *deferred, work_func_t fn)
{
	deferred->irq = IRQ_WORK_INIT_HARD(pmcx_deferred_queue);
	INIT_WORK(&deferred->work, fn);
}

static inline void pmcx_defer(struct pmcx_deferred *deferred)
{
	irq_work_queue(&deferred->irq);
}

/* Waits for the work, once nothing can ask for more. */
static inline void pmcx_deferred_flush(struct pmcx_deferred *deferred)
{
	irq_work_sync(&deferred->irq);
	flush_work(&deferred->work);
}

#endif
