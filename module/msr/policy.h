/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_POLICY_H
#define PMCX_POLICY_H

#include <linux/rcupdate.h>

#include "rules.h"

/* Constant once it is published. */
struct pmcx_policy {
	struct pmcx_rules *rules;
	u32 budget;
	u32 nr_grants;
	struct pmcx_grant grants[];
};

/* NULL until the first load. */
extern struct pmcx_policy __rcu *pmcx_site;

u32 pmcx_policy_grants(const struct cred *cred);
void pmcx_policy_exit(void);

#endif
