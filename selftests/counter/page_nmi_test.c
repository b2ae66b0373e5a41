// SPDX-License-Identifier: GPL-2.0
// rig: 6.12/zen2-anynmi
/* The page, when another counter's NMI can come after any instruction. */
#include "lib/perf.h"
#include "lib/sets.h"
#include "lib/test.h"

/* Some thousand overflows, each at another place in a system call of some hundred instructions. */
#define PERIOD	20011
#define CALLS	150000

/* Without PerfMonV2, AMD's handler folds every running counter into its count. */
TEST(the_page_is_right_wherever_an_nmi_comes)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr), .config = PERF_COUNT_HW_INSTRUCTIONS,
		.sample_period = PERIOD, .exclude_user = 1,
	};
	uint64_t before, after;
	struct pmcx_set *set;
	int other;

	NEED("pmu root anynmi");
	ASSERT_EQ(0, pin_to_cpu(0));
	set = pmcx_count("instructions:u");
	other = perf_open_on_task(&attr, 0);
	ASSERT_TRUE(set && other >= 0);

	ASSERT_EQ(0, pmcx_set_values(set, &before));
	for (int i = 0; i < CALLS; i++, before = after) {
		syscall(SYS_getppid);
		ASSERT_EQ(0, pmcx_set_values(set, &after));
		/* The first round binds symbols, and a read may start again. */
		ASSERT_GT(i ? 200U : 2000U, after - before);
	}
}

TEST_HARNESS_MAIN
