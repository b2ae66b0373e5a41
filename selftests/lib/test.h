/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's harness, and what every C test of pmcx adds to it. */
#ifndef SELFTESTS_TEST_H
#define SELFTESTS_TEST_H

#include <kselftest_harness.h>

#include "machine.h"
#include "needs.h"

/* Skip this test, or from FIXTURE_SETUP the fixture's, unless all @needs are met. */
#define NEED(needs) do {						\
	const char *unmet = unmet_need(needs);				\
									\
	if (unmet)							\
		SKIP(return, "needs %s", unmet);			\
} while (0)

/* A count: exact on the model, within noise elsewhere. */
#define EXPECT_COUNT(expected, seen) do {				\
	const unsigned long long want_ = (expected), got_ = (seen);	\
									\
	EXPECT_TRUE(count_matches(want_, got_))				\
		TH_LOG("%s is %llu, not %llu", #seen, got_, want_);	\
} while (0)

#endif
