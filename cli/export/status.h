/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Whether an event or a register has data. The log gets each change, and a scrape the state. */
#ifndef EXPORT_STATUS_H
#define EXPORT_STATUS_H

#include "metrics.h"

/**
 * struct status - of one event or register
 * @task: for the log, like "count cycles by CPU"
 * @labels: that name it
 * @error: NULL while there is data
 */
struct status {
	char *task;
	char *labels;
	char *error;
};

void status_set(struct status *status, const char *error);
void status_export(const struct status *status, enum metric up, enum metric error);

#endif
