// SPDX-License-Identifier: GPL-2.0
#include "export/cadvisor.h"
#include "fuzz.h"

static unsigned int visits;

static void visit(const struct cadvisor_event *event)
{
	assert(*event->name && strlen(event->name) < PMCX_EVENT_NAME_MAX);
	visits++;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	visits = 0;
	if (accepted(cadvisor_parse((const char *)data, size, visit)))
		assert(visits);
	else
		assert(!visits);
	return 0;
}
