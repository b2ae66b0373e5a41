/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_KICK_H
#define PMCX_KICK_H

#include <linux/irq_work.h>
#include <linux/workqueue.h>

#include "compat.h"

/* For the module's work. Unbound, since a real-time task may never leave a CPU. */
extern struct workqueue_struct *pmcx_wq;

/* Work that an NMI or a scheduler probe may ask for, where queue_work() could deadlock. */
struct pmcx_kick {
	struct irq_work irq;
	struct work_struct work;
};

static inline void pmcx_kick_queue(struct irq_work *irq)
{
	queue_work(pmcx_wq, &container_of(irq, struct pmcx_kick, irq)->work);
}

/* Hard, or on PREEMPT_RT each flush would wait for an RCU grace period. */
static inline void pmcx_kick_init(struct pmcx_kick *kick, work_func_t fn)
{
	kick->irq = IRQ_WORK_INIT_HARD(pmcx_kick_queue);
	INIT_WORK(&kick->work, fn);
}

static inline void pmcx_kick(struct pmcx_kick *kick)
{
	irq_work_queue(&kick->irq);
}

/* Waits for the work, once nothing can ask for more. */
static inline void pmcx_kick_flush(struct pmcx_kick *kick)
{
	irq_work_sync(&kick->irq);
	flush_work(&kick->work);
}

#endif
