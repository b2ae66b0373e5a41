// SPDX-License-Identifier: GPL-2.0
// rig: 6.1/zen2 6.12/zen5 7.3/zen5
/* The host and guest filters, with a small KVM guest. */
#include "lib/kvm.h"
#include "lib/sets.h"
#include "lib/test.h"

#define ROUNDS	1000000ULL

FIXTURE(guest) {
	int vcpu;
};

FIXTURE_VARIANT(guest) {
	unsigned int flags;
};

FIXTURE_VARIANT_ADD(guest, pooled) { PMCX_SET_POOL_ONLY };
FIXTURE_VARIANT_ADD(guest, direct) { PMCX_SET_NO_POOL };

FIXTURE_SETUP(guest)
{
	NEED("pmu root kvm");
	self->vcpu = guest_create(ROUNDS);
	ASSERT_LE(0, self->vcpu);
}

FIXTURE_TEARDOWN(guest)
{
}

TEST_F(guest, the_guest_has_its_known_count_and_the_host_the_rest)
{
	struct pmcx_set *set = open_set("instructions:G,instructions:H,instructions:GH",
					.flags = variant->flags);
	uint64_t values[3];

	ASSERT_NE(NULL, set);
	ASSERT_TRUE(guest_run(self->vcpu));
	spin(ROUNDS);
	ASSERT_EQ(0, pmcx_set_values(set, values));

	EXPECT_COUNT(2 * ROUNDS, values[0]);
	EXPECT_LE(2 * ROUNDS, values[1]);
	/* The counters are read one after another, while the host's runs on. */
	EXPECT_LT(llabs((int64_t)(values[0] + values[1] - values[2])), values[2] / 100);
}

TEST_HARNESS_MAIN
