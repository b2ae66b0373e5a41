/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_UNDO_H
#define PMCX_UNDO_H

#include <linux/pmcx.h>

struct pmcx_client;

/* Under pmcx_write_lock(). */
void pmcx_undo(struct pmcx_client *client, unsigned int classes, enum pmcx_reason loss);
int pmcx_release(struct pmcx_client *client, unsigned int classes, struct pmcx_refusal *why);
void pmcx_lose(struct pmcx_client *client, enum pmcx_lease class, u32 msr, enum pmcx_reason loss);
void pmcx_report_left(struct pmcx_client *client, enum pmcx_lease class, u32 msr, unsigned int cpu,
		      enum pmcx_reason reason);

/* These take it. */
void pmcx_undo_close(struct pmcx_client *client);
void pmcx_undo_withdrawn(const struct pmcx_client *top);

#endif
