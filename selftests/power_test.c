// SPDX-License-Identifier: GPL-2.0
// rig: 6.1/zen2 6.12/zen5,intel 7.3/zen5
/* Counts stay right, or are marked, across CPU hotplug and suspend. */
#include "lib/sets.h"
#include "lib/test.h"

#define CPU1_ONLINE	"/sys/devices/system/cpu/cpu1/online"

#define ROUNDS	500000ULL
#define SLACK	30000

/* A CPU also runs other processes, such as those that pass on this output. */
#define CPU_SLACK	400000

FIXTURE(power) {
	struct pmcx_set *cpus;
	struct pmcx_set *thread;
};

FIXTURE_VARIANT(power) {
	unsigned int flags;
};

FIXTURE_VARIANT_ADD(power, pooled) { PMCX_SET_POOL_ONLY };
FIXTURE_VARIANT_ADD(power, direct) { PMCX_SET_NO_POOL };

FIXTURE_SETUP(power)
{
	NEED("pmu root smp disruptive");
	self->cpus = open_set("instructions:u", .scope = PMCX_SCOPE_CPUS, .flags = variant->flags);
	self->thread = open_set("instructions:u", .flags = variant->flags | PMCX_SET_USER_READ);
	ASSERT_TRUE(self->cpus && self->thread);
}

FIXTURE_TEARDOWN(power)
{
	if (has("disruptive"))
		write_text(CPU1_ONLINE, "1");
}

static struct pmcx_count on_cpu(struct pmcx_set *set, unsigned int cpu)
{
	const struct pmcx_table *table = pmcx_set_table(set);

	for (unsigned int row = 1; row < table->nr_rows; row++)
		if (table->rows[row].id == cpu)
			return table->counts[row];
	return (struct pmcx_count){ .status = UINT32_MAX };
}

/* What the set counts of spin(@rounds) on @cpu. */
static uint64_t spin_on(struct pmcx_set *set, int cpu, uint64_t rounds)
{
	uint64_t before;

	pin_to_cpu(cpu);
	before = on_cpu(set, cpu).value;
	spin(rounds);
	return on_cpu(set, cpu).value - before;
}

/* A CPU gets its counters a moment after it comes online. */
static void await_counters(struct pmcx_set *set, int cpu)
{
	for (int try = 0; try < 1000 && !spin_on(set, cpu, 1); try++)
		usleep(1000);
}

TEST_F(power, a_cpu_that_goes_and_comes_is_marked_and_the_rest_stay_right)
{
	struct pmcx_count offline;

	ASSERT_EQ(0, pin_to_cpu(1));
	spin(ROUNDS);
	ASSERT_EQ(0, pin_to_cpu(0) ?: write_text(CPU1_ONLINE, "0"));

	offline = on_cpu(self->cpus, 1);
	EXPECT_LE(2 * ROUNDS, offline.value);
	EXPECT_TRUE(offline.status & PMCX_COUNT_OFFLINE);
	EXPECT_TRUE(first_count(self->cpus).status & PMCX_COUNT_OFFLINE);
	EXPECT_NEAR(2 * ROUNDS, CPU_SLACK, spin_on(self->cpus, 0, ROUNDS));
	EXPECT_EQ(0, on_cpu(self->cpus, 0).status);
	EXPECT_EQ(offline.time_enabled, on_cpu(self->cpus, 1).time_enabled);
	EXPECT_EQ(0, first_count(self->thread).status);

	ASSERT_EQ(0, write_text(CPU1_ONLINE, "1"));
	await_counters(self->cpus, 1);
	EXPECT_NEAR(2 * ROUNDS, CPU_SLACK, spin_on(self->cpus, 1, ROUNDS));
	EXPECT_NEAR(offline.value + 2 * ROUNDS, 2 * CPU_SLACK, on_cpu(self->cpus, 1).value);
	EXPECT_COUNT(2 * ROUNDS, count_spin(self->thread, ROUNDS));
}

TEST_F(power, a_cpu_that_was_offline_joins_in)
{
	const struct pmcx_cpus cpu1 = only_cpu(1);
	struct pmcx_set *set;

	ASSERT_EQ(0, write_text(CPU1_ONLINE, "0"));
	EXPECT_EQ(NULL, open_set("cycles", .scope = PMCX_SCOPE_CPUS, .cpus = &cpu1));
	EXPECT_EQ(PMCX_REASON_CPU_OFFLINE, last_reason());

	set = open_set("branches:u", .scope = PMCX_SCOPE_CPUS, .flags = variant->flags);
	ASSERT_NE(NULL, set);
	EXPECT_EQ(UINT32_MAX, on_cpu(set, 1).status);
	EXPECT_EQ(0, first_count(set).status);

	ASSERT_EQ(0, write_text(CPU1_ONLINE, "1"));
	await_counters(set, 1);
	EXPECT_NEAR(ROUNDS, CPU_SLACK, spin_on(set, 1, ROUNDS));
}

/* Only the model wakes up by itself. */
TEST_F(power, a_suspend_is_marked_and_every_cpu_counts_again)
{
	uint64_t before;

	NEED("model");
	spin(ROUNDS);
	before = first_count(self->cpus).value;
	ASSERT_EQ(0, write_text("/sys/power/state", "mem"));

	EXPECT_TRUE(first_count(self->cpus).status & PMCX_COUNT_SUSPENDED);
	EXPECT_TRUE(first_count(self->thread).status & PMCX_COUNT_SUSPENDED);
	EXPECT_FALSE(pmcx_set_is_mapped(self->thread));
	EXPECT_NEAR(before, 2 * CPU_SLACK, first_count(self->cpus).value);
	EXPECT_NEAR(2 * ROUNDS, SLACK, first_count(self->thread).value);
	for (int cpu = 0; cpu < 2; cpu++) {
		EXPECT_NEAR(2 * ROUNDS, CPU_SLACK, spin_on(self->cpus, cpu, ROUNDS));
		EXPECT_COUNT(2 * ROUNDS, count_spin(self->thread, ROUNDS));
	}
}

TEST_HARNESS_MAIN
