/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The event names that need no table of the CPU. libpmcx-events has the rest. */
#ifndef LIBPMCX_EVENT_H
#define LIBPMCX_EVENT_H

#include <pmcx/base.h>

#ifdef __cplusplus
extern "C" {
#endif

int pmcx_event_parse_sized(const char *list, uint32_t rights, struct pmcx_event *events,
			   unsigned int max, size_t event_size);

/*
 * Parses a list like "cycles,instructions:u,r00c2": generic and software names
 * and raw encodings, with perf's modifiers and defaults. An event without a
 * mode counts the kernel only if @rights has PMCX_RIGHT_KERNEL. Returns the
 * number of events, at most @max.
 */
static inline int pmcx_event_parse(const char *list, uint32_t rights, struct pmcx_event *events,
				   unsigned int max)
{
	return pmcx_event_parse_sized(list, rights, events, max, sizeof(*events));
}

/* The rest are the parts of that parser, for larger ones. */

#define PMCX_EVENT_NAME_MAX	256	/* of one event as typed, with its NUL */

/* The length of @list up to the first comma that is neither in a {group} nor in PMU/terms/. */
int pmcx_event_split(const char *list);

bool pmcx_event_lookup_sized(const char *name, struct pmcx_event *event, size_t size);

/* Sets the type and config for a generic, cache or software name, or for rNNN. */
static inline bool pmcx_event_lookup(const char *name, struct pmcx_event *event)
{
	return pmcx_event_lookup_sized(name, event, sizeof(*event));
}

/* Each generic, cache and software name in turn, and then NULL. */
const char *pmcx_event_name(unsigned int index);

/* A mode's modifier has the value of its PMCX_EXCLUDE_*. */
#define PMCX_MODIFIER_MODES	(PMCX_EXCLUDE_USER | PMCX_EXCLUDE_KERNEL | PMCX_EXCLUDE_HV)
#define PMCX_MODIFIER_SIDES	(PMCX_EXCLUDE_HOST | PMCX_EXCLUDE_GUEST)
#define PMCX_MODIFIER_PINNED	(1U << 8)	/* D */
#define PMCX_MODIFIER_WEAK	(1U << 9)	/* W: the group may be split */

/* Returns the PMCX_MODIFIER_* for letters like "uH". */
int pmcx_event_modifiers(const char *letters);

/* The PMCX_EXCLUDE_* for those modifiers. Guests are counted only on request. */
uint32_t pmcx_event_exclude(uint32_t modifiers, uint32_t rights);

#ifdef __cplusplus
}
#endif

#endif
