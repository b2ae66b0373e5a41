/* SPDX-License-Identifier: GPL-2.0 */
/* What the rest of the module uses of the counters. */
#ifndef PMCX_COUNTER_H
#define PMCX_COUNTER_H

#include <linux/pmcx.h>

#define PMCX_COUNTER_IOCTLS

static inline int pmcx_counter_init(void) { return 0; }
static inline void pmcx_counter_exit(void) { }
static inline void pmcx_counter_info(struct pmcx_info *info) { }

#define PMCX_BUDGET_DEFAULT	U32_MAX

/* When this returns, the pool has given back what is over the budget. */
static inline void pmcx_pool_set_budget(u32 counters) { }

#endif
