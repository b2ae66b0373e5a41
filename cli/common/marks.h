/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The names under which the commands show what is amiss with a count. */
#ifndef CLI_MARKS_H
#define CLI_MARKS_H

#include <pmcx.h>

/* Marks beyond the module's PMCX_COUNT_*. */
#define MARK_MACHINE_WIDE	(1U << 16)
#define MARK_APART		(1U << 17)	/* from the rest of its group, at times */
#define MARK_UNSCALED		(1U << 18)
#define MARK_INEXACT_RATIO	(1U << 19)
#define MARK_UNLISTED		(1U << 20)

/* These two stand in place of a value, and are not among cli_marks[]. */
#define MARK_UNSUPPORTED	(1U << 30)
#define MARK_NOT_COUNTED	(1U << 31)
#define MARKS_NAMED		(~(MARK_UNSUPPORTED | MARK_NOT_COUNTED))

/* The last has no name. */
extern const struct cli_mark {
	unsigned int bit;
	const char *name, *meaning;
} cli_marks[];

#endif
