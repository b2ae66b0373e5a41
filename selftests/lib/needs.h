/* SPDX-License-Identifier: GPL-2.0 */
/* What the machine under test has, found out without pmcx. */
#ifndef SELFTESTS_NEEDS_H
#define SELFTESTS_NEEDS_H

#include <stdbool.h>
#include <stdint.h>

/* @need is a name from docs/dev/testing.md, or "!name" for its absence. */
bool has(const char *need);

/* The first of the space-separated @needs that is not met, or NULL. */
const char *unmet_need(const char *needs);

/* Equal on the model; on silicon, equal but for interrupts and skid. */
bool count_matches(uint64_t expected, uint64_t seen);

#endif
