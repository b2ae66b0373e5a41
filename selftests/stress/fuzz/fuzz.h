/* SPDX-License-Identifier: GPL-2.0 */
/* libFuzzer's entry, for the parsers that take a string. */
#ifndef STRESS_FUZZ_H
#define STRESS_FUZZ_H

#include <assert.h>
#include <pmcx.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Returns whether @result is a success. A failure must leave a message. */
static inline bool accepted(int result)
{
	assert(result >= 0 || *pmcx_error());
	pmcx_fail(-1, "%s", "");
	return result >= 0;
}

#endif
