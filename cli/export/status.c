// SPDX-License-Identifier: LGPL-2.1-or-later
#include <string.h>

#include "common/cli.h"
#include "status.h"

void status_set(struct status *status, const char *error)
{
	if (!strcmp(error ?: "", status->error ?: ""))
		return;
	if (error)
		cli_warn("cannot %s: %s", status->task, error);
	else
		cli_warn("can now %s", status->task);
	free(status->error);
	status->error = error ? cli_allocated(strdup(error)) : NULL;
}

void status_export(const struct status *status, enum metric up, enum metric error)
{
	metric_count(up, status->labels, "", !status->error);
	if (status->error)
		metric_count(error, status->labels, label_text("reason", status->error), 1);
}
