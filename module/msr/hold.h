/* SPDX-License-Identifier: GPL-2.0 */
/* Who holds which register, and what to put back. All under pmcx_write_lock(). */
#ifndef PMCX_HOLD_H
#define PMCX_HOLD_H

#include "plan.h"

int pmcx_hold_check(const struct pmcx_client *client, const struct pmcx_step *step,
		    struct pmcx_refusal *why);
int pmcx_hold_claim(struct pmcx_client *client, struct pmcx_step *step, bool keep);
void pmcx_hold_record(const struct pmcx_step *step, bool keep);
void pmcx_hold_unclaim(const struct pmcx_step *step);
void pmcx_holds_abandon(void);

void pmcx_holds_end(const struct pmcx_client *client, unsigned int classes, enum pmcx_reason loss);
void pmcx_holds_end_withdrawn(const struct pmcx_client *top);

void pmcx_holds_park(int cpu);
void pmcx_holds_unpark(void);

struct pmcx_client *pmcx_holds_holder(pid_t pid);
u32 pmcx_holds_list(struct pmcx_hold *holds, u32 room);

/* Needs no lock, only interrupts off. */
bool pmcx_hold_intact(const struct pmcx_reg *reg);

#endif
