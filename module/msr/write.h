/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_WRITE_H
#define PMCX_WRITE_H

#include "plan.h"

int pmcx_check_lockdown(const struct pmcx_step *steps, struct pmcx_refusal *why);

/* Under pmcx_write_lock(). */
int pmcx_check_free(const struct pmcx_client *client, const struct pmcx_step *step,
		    struct pmcx_refusal *why);

/* After pmcx_write_begin(). A plan is done whole, or not at all. */
int pmcx_plan_write(struct pmcx_plan *plan, bool keep, struct pmcx_msr_result *results,
		    struct pmcx_refusal *why);
int pmcx_step_write(struct pmcx_client *client, struct pmcx_step *step, bool keep,
		    struct pmcx_refusal *why);

#endif
