// SPDX-License-Identifier: GPL-2.0
// rig: 6.12/none
/* The lists of libpmcx-events. */
#include <pmcx/events.h>

#include "lib/test.h"

#define HYBRID	"GenuineIntel-6-97"

/* Near the end, a name that both types of core have finds room for only one. */
static void fill(struct __test_metadata *_metadata, struct pmcx_events *events, unsigned int limit)
{
	const struct pmcx_event_info *info;
	const struct pmcx_event *array;
	char message[64];

	ASSERT_NE(NULL, events);
	ASSERT_EQ(1, pmcx_events_add(events, "cycles:u"));
	array = pmcx_events_array(events);
	info = pmcx_events_info(events, 0);
	for (unsigned int count = 2; count < limit; count++)
		ASSERT_EQ((int)count, pmcx_events_add(events, "cycles"));

	snprintf(message, sizeof(message), "past the limit of %u events", limit);
	EXPECT_EQ(-ERANGE, pmcx_events_add(events, "baclears.any"));
	EXPECT_NE(NULL, strstr(pmcx_error(), message));
	EXPECT_EQ((int)limit, pmcx_events_add(events, "cpu_atom/baclears.any/"));
	EXPECT_EQ(-ERANGE, pmcx_events_add(events, "cycles"));

	EXPECT_EQ(array, pmcx_events_array(events));
	EXPECT_EQ(0x1e6U, array[limit - 1].config);
	EXPECT_STREQ("cycles:u", info->name);
	pmcx_events_free(events);
}

TEST(a_list_holds_what_one_set_takes)
{
	fill(_metadata, pmcx_events_new(HYBRID, PMCX_RIGHT_KERNEL), 64);
}

TEST(a_large_list_holds_more_and_does_not_move)
{
	fill(_metadata, pmcx_events_new_large(HYBRID, PMCX_RIGHT_KERNEL), 16384);
}

TEST(asking_for_the_host_differs_from_the_default)
{
	struct pmcx_events *events = pmcx_events_new("AuthenticAMD-23-31", PMCX_RIGHT_KERNEL);
	unsigned int asked = 0;

	ASSERT_NE(NULL, events);
	ASSERT_EQ(5, pmcx_events_add(events, "cycles,cycles:H,cycles:HG,{ex_ret_brn}:H,r1:G"));
	for (unsigned int i = 0; i < 5; i++)
		if (pmcx_events_info(events, i)->flags & PMCX_EVENT_HOST_ASKED)
			asked |= 1U << i;
	EXPECT_EQ(0xaU, asked);
	pmcx_events_free(events);
}

TEST_HARNESS_MAIN
