/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_UNDO_H
#define PMCX_UNDO_H

#include <linux/pmcx.h>

struct pmcx_client;

/* Under pmcx_write_lock(). */
void pmcx_undo(struct pmcx_client *client, unsigned int classes, enum pmcx_reason loss,
	       struct pmcx_refusal *report);
void pmcx_report_left(u32 msr, unsigned int cpu, enum pmcx_reason reason,
		      struct pmcx_refusal *report);

/* These take it. */
void pmcx_undo_close(struct pmcx_client *client);
void pmcx_undo_withdrawn(const struct pmcx_client *client);

#endif
