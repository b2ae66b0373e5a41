/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The event names that need no table of the CPU. libpmcx-events has the rest. */
#ifndef LIBPMCX_EVENT_H
#define LIBPMCX_EVENT_H

#include <pmcx/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Parses a list like "cycles,instructions:u,r00c2": generic and software names
 * and raw encodings, with perf's modifiers and defaults. An event without a
 * mode counts the kernel only if @rights has PMCX_RIGHT_KERNEL. Returns the
 * number of events, at most @max.
 */
int pmcx_event_parse(const char *list, uint32_t rights, struct pmcx_event *events,
		     unsigned int max);

#ifdef __cplusplus
}
#endif

#endif
