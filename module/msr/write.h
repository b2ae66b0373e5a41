/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_WRITE_H
#define PMCX_WRITE_H

#include "plan.h"

int pmcx_check_lockdown(const struct pmcx_step *steps, struct pmcx_refusal *why);

/* Does all of a plan that has writes, or none of it. After pmcx_write_begin(). */
int pmcx_plan_write(struct pmcx_plan *plan, bool keep, struct pmcx_msr_result *results,
		    struct pmcx_refusal *why);

#endif
