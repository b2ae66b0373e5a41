// SPDX-License-Identifier: GPL-2.0
// rig: 6.1/zen2 6.12/zen5,intel 7.3/zen5
/* Holds and leases across CPU hotplug and suspend. */
#include "lib/test.h"
#include "lib/msr.h"
#include "lib/streams.h"
#include "vm/model/leaf.h"

#define ROUNDS_EACH	100000
#define POWER_LIMIT	0x610
#define SHARED		0xc0011050	/* by the package, which the catalogue does not know */

SCENE(amd, "amd pmu model");
SCENE(intel, "intel model");

static const struct pmcx_cpus two_cpus = { { 3 } };

static int count_loops(struct pmcx_pmc *pmc, uint64_t loops[2])
{
	int err;

	for (int cpu = 0; cpu < 2; cpu++) {
		pin_to_cpu(cpu);
		spin(ROUNDS_EACH);
	}
	pin_to_cpu(0);
	err = pmcx_pmc_read(pmc);
	for (int cpu = 0; cpu < 2 && err >= 0; cpu++) {
		err = pmcx_pmc_count(pmc, cpu, 0, &loops[cpu]);
		loops[cpu] /= 2 * ROUNDS_EACH;
	}
	return err;
}

TEST_F(amd, an_offline_cpu_is_marked_and_the_rest_stay_right)
{
	struct pmcx_batch *reads = pmcx_batch_open(self->dev, OPS({ HWCR, 1 }, { HWCR, 2 }), 0);
	struct pmcx_batch *writes = pmcx_batch_open(self->dev, OPS({ PSTATE_CTL, 0, 7, 1 },
								   { PSTATE_CTL, 1, 7, 1 }), 0);
	uint64_t value;

	ASSERT_MADE(reads && writes);
	ASSERT_DONE(pmcx_batch_run(reads));
	ASSERT_EQ(0, set_cpu_online(1, false));
	EXPECT_DENIED(CPU_OFFLINE, pmcx_msr_read(self->dev, 1, HWCR, &value));
	EXPECT_DENIED(CPU_OFFLINE, pmcx_batch_run(writes));
	EXPECT_EQ(0U, peek(0, PSTATE_CTL));
	EXPECT_DENIED(CPU_OFFLINE, pmcx_batch_run(reads));
	EXPECT_EQ(-ENXIO, pmcx_batch_status(reads, 0));
	EXPECT_EQ(0, pmcx_batch_status(reads, 1));
	ASSERT_EQ(0, set_cpu_online(1, true));
	EXPECT_EQ(0, pmcx_batch_run(reads));
}

/* Hotplug resets nothing on the model, so only pmcx can have changed these. */
TEST_F(amd, a_hold_is_undone_before_its_cpu_goes_and_applied_again_after)
{
	ASSERT_DONE(pmcx_msr_write(self->dev, 1, PSTATE_CTL, 2, 7, 0));
	ASSERT_EQ(0, set_cpu_online(1, false) ?: set_cpu_online(1, true));
	EXPECT_EQ(2U, peek(1, PSTATE_CTL));
	EXPECT_EQ(0, pmcx_msr_release(self->dev, PMCX_RELEASE_ALL));
	EXPECT_EQ(0U, peek(1, PSTATE_CTL));

	ASSERT_DONE(pmcx_msr_write(self->dev, 1, PSTATE_CTL, 2, 7, 0));
	ASSERT_DONE(pmcx_msr_write(self->dev, 1, PERF_CTL(3), 0xc2, ALL, 0));
	ASSERT_EQ(0, set_cpu_online(1, false));
	close(self->dev);
	ASSERT_EQ(0, set_cpu_online(1, true));
	EXPECT_EQ(0U, peek(1, PSTATE_CTL));
	EXPECT_NE(0xc2U, peek(1, PERF_CTL(3)));
}

TEST_F(amd, a_value_that_was_lost_before_its_cpu_went_is_reported_after)
{
	ASSERT_DONE(pmcx_msr_write(self->dev, 1, PSTATE_CTL, 2, 7, 0));
	poke(1, PSTATE_CTL, 0);
	ASSERT_EQ(0, set_cpu_online(1, false) ?: set_cpu_online(1, true));
	EXPECT_DENIED(CHANGED, pmcx_msr_release(self->dev, PMCX_RELEASE_ALL));
}

static int write_shared(int dev, unsigned int cpu, uint64_t value)
{
	return load_rules(dev, RULES({ SHARED, PMCX_EVERYONE, ALL })) ?:
	       pmcx_msr_write(dev, cpu, SHARED, value, 0xff, 0);
}

TEST_F(amd, a_register_of_unknown_scope_keeps_its_value_without_a_cpu_and_is_put_back)
{
	ASSERT_DONE(write_shared(self->dev, 1, 0x11) ?: write_shared(self->dev, 2, 0x22));
	ASSERT_EQ(0, set_cpu_online(1, false));
	EXPECT_EQ(0x22U, peek(0, SHARED));
	EXPECT_EQ(0, pmcx_msr_release(self->dev, PMCX_RELEASE_ALL));
	ASSERT_EQ(0, set_cpu_online(1, true));
	EXPECT_EQ(0U, peek(0, SHARED));

	for (unsigned int first = 1; first <= 2; first++) {
		ASSERT_DONE(write_shared(self->dev, first, 0x11) ?:
			    write_shared(self->dev, 3 - first, 0x22));
		ASSERT_EQ(0, set_cpu_online(1, false) ?: set_cpu_online(1, true));
		EXPECT_EQ(0x22U, peek(0, SHARED));
		EXPECT_EQ(0, pmcx_msr_release(self->dev, PMCX_RELEASE_ALL));
		EXPECT_EQ(0U, peek(0, SHARED));
	}
	poke(0, SHARED, 0);
}

TEST_F(amd, a_register_of_unknown_scope_is_put_back_whatever_the_order_of_its_writes)
{
	const struct pmcx_cpus only_first = { { 1 << 1 } };

	ASSERT_DONE(write_shared(self->dev, 1, 0x11) ?: write_shared(self->dev, 2, 0x22) ?:
		    write_shared(self->dev, 1, 0));
	EXPECT_EQ(0, pmcx_msr_release(self->dev, PMCX_RELEASE_ALL));
	EXPECT_EQ(0U, peek(0, SHARED));

	ASSERT_DONE(write_shared(self->dev, 1, 0x11) ?: write_shared(self->dev, 2, 0x22) ?:
		    write_shared(self->dev, 1, 0x33));
	ASSERT_DONE(pmcx_narrow(self->dev, RULES({ SHARED, PMCX_EVERYONE, ALL }), &only_first, 0));
	EXPECT_EQ(0x33U, peek(0, SHARED));
	close(self->dev);
	EXPECT_EQ(0U, peek(0, SHARED));
	poke(0, SHARED, 0);
}

/* CPUs 0 and 1 are one package. */
TEST_F(intel, a_shared_register_stays_held_while_another_cpu_has_it)
{
	const uint64_t old = peek(0, POWER_LIMIT);

	ASSERT_DONE(pmcx_msr_write(self->dev, 1, POWER_LIMIT, 100, 0x7fff, 0));
	ASSERT_EQ(0, set_cpu_online(1, false));
	EXPECT_EQ(100U, peek(0, POWER_LIMIT) & 0x7fff);
	close(self->dev);
	EXPECT_EQ(old, peek(0, POWER_LIMIT));
}

TEST_F(amd, raw_counters_go_on_after_hotplug_and_suspend)
{
	struct pmcx_pmc *pmc = pmcx_pmc_open(self->dev, &two_cpus);
	uint64_t loops[2] = {};

	ASSERT_MADE(pmc);
	ASSERT_DONE(pmcx_pmc_program(pmc, 0, 0xc0 | PMCX_PMC_USER) ?: pmcx_pmc_start(pmc));
	ASSERT_DONE(count_loops(pmc, loops));
	ASSERT_EQ(0, set_cpu_online(1, false));
	EXPECT_DENIED(CPU_OFFLINE, pmcx_pmc_read(pmc));
	ASSERT_EQ(0, set_cpu_online(1, true));
	ASSERT_DONE(count_loops(pmc, loops));
	EXPECT_TRUE(loops[0] == 2 && loops[1] == 2);

	ASSERT_EQ(0, write_text("/sys/power/state", "mem"));
	ASSERT_DONE(count_loops(pmc, loops));
	EXPECT_TRUE(loops[0] == 3 && loops[1] == 3);
}

/* Suspend resets every register. */
TEST_F(amd, holds_are_undone_before_suspend_and_applied_again_after)
{
	ASSERT_DONE(pmcx_msr_write(self->dev, 0, PSTATE_CTL, 1, 7, 0));
	ASSERT_DONE(pmcx_msr_write(self->dev, 1, PSTATE_CTL, 2, 7, 0));
	model_call(MODEL_FAULT, PSTATE_CTL, 1000);
	ASSERT_EQ(0, write_text("/sys/power/state", "mem"));
	/* On each CPU, a read and a write before, and again after. */
	EXPECT_EQ(1000U - 8, model_call(MODEL_FAULT, PSTATE_CTL, 0));
	EXPECT_EQ(1U, peek(0, PSTATE_CTL));
	EXPECT_EQ(2U, peek(1, PSTATE_CTL));
	close(self->dev);
	EXPECT_EQ(0U, peek(0, PSTATE_CTL) | peek(1, PSTATE_CTL));
}

TEST_HARNESS_MAIN
