// SPDX-License-Identifier: GPL-2.0
// rig: 6.1/zen2 6.12/savic,intel 7.3/zen5
/* Single reads and writes: masks, holds, undo and keep. */
#include <sched.h>

#include "lib/test.h"
#include "lib/msr.h"
#include "vm/model/leaf.h"

#define SAVIC_CONTROL	0xc0010138
#define POWER_LIMIT	0x610
#define DRAM_LIMIT	0x618
#define DRAM_LOCK	(1ULL << 31)

SCENE(amd, "amd model");
SCENE(intel, "intel model");
SCENE(savic, "savic");

TEST_F(amd, a_read_is_of_the_cpu_named)
{
	uint64_t value;

	poke(1, PSTATE_CTL, 2);
	for (int here = 0; here < 2; here++) {
		ASSERT_EQ(0, pin_to_cpu(here));
		for (int cpu = 0; cpu < 2; cpu++) {
			ASSERT_DONE(pmcx_msr_read(self->dev, cpu, PSTATE_CTL, &value));
			EXPECT_EQ(2U * cpu, value);
		}
		ASSERT_DONE(pmcx_msr_read(self->dev, PMCX_THIS_CPU, PSTATE_CTL, &value));
		EXPECT_EQ(2U * here, value);
	}
	poke(1, PSTATE_CTL, 0);
	EXPECT_DENIED(CPU_OFFLINE, pmcx_msr_read(self->dev, PMCX_MAX_CPUS, TSC, &value));
}

TEST_F(amd, a_fault_is_the_error_of_that_access)
{
	uint64_t value;

	model_call(MODEL_FAULT, PSTATE_CTL, 1);
	EXPECT_EQ(-EIO, pmcx_msr_read(self->dev, 1, PSTATE_CTL, &value));
	EXPECT_MESSAGE("PSTATE_CTL on CPU 1: the CPU faulted");

	/* The read, the write and the reading back. */
	for (int nth = 1; nth <= 3; nth++) {
		model_call(MODEL_FAULT, PSTATE_CTL, nth);
		EXPECT_DENIED(FAULTED, pmcx_msr_write(self->dev, 1, PSTATE_CTL, 1, 7, 0));
		EXPECT_EQ(0U, peek(1, PSTATE_CTL));
		EXPECT_EQ(0, count_holds(self->dev));
	}
}

TEST_F(amd, a_write_changes_its_field_on_its_cpu_until_the_last_close)
{
	const uint64_t old = peek(1, HWCR), other = peek(0, HWCR);
	const int copy = dup(self->dev);

	ASSERT_DONE(pmcx_msr_write(self->dev, 1, HWCR, HWCR_CPB_DIS, HWCR_CPB_DIS, 0));
	EXPECT_EQ(old | HWCR_CPB_DIS, peek(1, HWCR));
	EXPECT_EQ(other, peek(0, HWCR));
	close(self->dev);
	EXPECT_EQ(old | HWCR_CPB_DIS, peek(1, HWCR));
	close(copy);
	EXPECT_EQ(old, peek(1, HWCR));
}

TEST_F(amd, a_bit_outside_the_mask_may_be_named_but_not_changed)
{
	const uint64_t old = peek(1, HWCR), new = old | HWCR_CPB_DIS;

	EXPECT_DENIED(OUTSIDE_MASK,
		      pmcx_msr_write(self->dev, 1, HWCR, new | HWCR_SMM_LOCK, ALL, 0));
	EXPECT_EQ(HWCR_SMM_LOCK, pmcx_last_refusal()->detail);
	EXPECT_DENIED(OUTSIDE_MASK, pmcx_msr_write(self->dev, 1, HWCR, 0, 1ULL << 35, 0));
	EXPECT_EQ(-EINVAL, pmcx_msr_write(self->dev, 1, HWCR, new, HWCR_CPB_DIS, 0));
	EXPECT_DENIED(READ_ONLY, pmcx_msr_write(self->dev, 1, CPUID_EXT_FEAT, 0, 1ULL << 54, 0));
	EXPECT_EQ(old, peek(1, HWCR));

	ASSERT_DONE(pmcx_msr_write(self->dev, 1, HWCR, new, ALL, 0));
	EXPECT_EQ(new, peek(1, HWCR));
}

TEST_F(amd, release_puts_back_the_value_from_before_the_first_write)
{
	poke(1, PSTATE_CTL, 1);
	ASSERT_DONE(pmcx_msr_write(self->dev, 1, PSTATE_CTL, 2, 3, 0));
	ASSERT_DONE(pmcx_msr_write(self->dev, 1, PSTATE_CTL, 4, 7, 0));
	EXPECT_EQ(0, pmcx_msr_release(self->dev, PMCX_RELEASE(PMCX_LEASE_PMU)));
	EXPECT_EQ(4U, peek(1, PSTATE_CTL));
	EXPECT_EQ(0, pmcx_msr_release(self->dev, PMCX_RELEASE_ALL));
	EXPECT_EQ(1U, peek(1, PSTATE_CTL));
	EXPECT_EQ(0, count_holds(self->dev));
	poke(1, PSTATE_CTL, 0);
}

TEST_F(amd, a_field_that_someone_else_changed_is_left_and_reported)
{
	const uint64_t hwcr = peek(1, HWCR);

	ASSERT_DONE(pmcx_msr_write(self->dev, 1, HWCR, HWCR_CPB_DIS, HWCR_CPB_DIS, 0));
	ASSERT_DONE(pmcx_msr_write(self->dev, 1, PSTATE_CTL, 1, 7, 0));
	poke(1, PSTATE_CTL, 3);
	poke(1, HWCR, (hwcr | HWCR_CPB_DIS) ^ HWCR_IRPERF_EN);

	EXPECT_DENIED(CHANGED, pmcx_msr_release(self->dev, PMCX_RELEASE_ALL));
	EXPECT_MESSAGE("PSTATE_CTL did not keep its value");
	EXPECT_EQ(3U, peek(1, PSTATE_CTL));
	EXPECT_EQ(hwcr ^ HWCR_IRPERF_EN, peek(1, HWCR));
	poke(1, PSTATE_CTL, 0);
	poke(1, HWCR, hwcr);
}

TEST_F(amd, a_value_that_did_not_last_is_reported_though_nothing_is_left)
{
	const uint64_t hwcr = peek(1, HWCR), select = peek(1, PERF_CTL(0));

	/* The old value has come back. */
	ASSERT_DONE(pmcx_msr_write(self->dev, 1, HWCR, HWCR_CPB_DIS, HWCR_CPB_DIS, 0));
	poke(1, HWCR, hwcr);
	EXPECT_DENIED(CHANGED, pmcx_msr_release(self->dev, PMCX_RELEASE_ALL));
	EXPECT_EQ(HWCR, pmcx_last_refusal()->detail);

	/* The holder has written it again since. */
	ASSERT_DONE(pmcx_msr_write(self->dev, 1, HWCR, HWCR_CPB_DIS, HWCR_CPB_DIS, 0));
	poke(1, HWCR, hwcr);
	ASSERT_DONE(pmcx_msr_write(self->dev, 1, HWCR, HWCR_CPB_DIS, HWCR_CPB_DIS, 0));
	EXPECT_DENIED(CHANGED, pmcx_msr_release(self->dev, PMCX_RELEASE_ALL));
	EXPECT_EQ(hwcr, peek(1, HWCR));

	/* The write had changed nothing. */
	ASSERT_DONE(pmcx_msr_write(self->dev, 1, HWCR, 0, HWCR_CPB_DIS, 0));
	poke(1, HWCR, hwcr | HWCR_CPB_DIS);
	EXPECT_DENIED(CHANGED, pmcx_msr_release(self->dev, PMCX_RELEASE_ALL));
	poke(1, HWCR, hwcr);

	/* It was under a lease. */
	ASSERT_DONE(pmcx_msr_write(self->dev, 1, PERF_CTL(0), 0xc2, ALL, 0));
	poke(1, PERF_CTL(0), 0);
	EXPECT_DENIED(CHANGED, pmcx_msr_release(self->dev, PMCX_RELEASE_ALL));
	EXPECT_EQ(PERF_CTL(0), pmcx_last_refusal()->detail);
	EXPECT_EQ(select, peek(1, PERF_CTL(0)));
	EXPECT_EQ(0, pmcx_msr_release(self->dev, PMCX_RELEASE_ALL));
}

TEST_F(amd, undo_goes_on_after_a_fault)
{
	ASSERT_DONE(pmcx_msr_write(self->dev, 0, PSTATE_CTL, 1, 7, 0));
	ASSERT_DONE(pmcx_msr_write(self->dev, 1, PSTATE_CTL, 1, 7, 0));
	model_call(MODEL_FAULT, PSTATE_CTL, 1);
	EXPECT_DENIED(FAULTED, pmcx_msr_release(self->dev, PMCX_RELEASE_ALL));
	/* In reverse order, so the later write met the fault. */
	EXPECT_EQ(1U, peek(1, PSTATE_CTL));
	EXPECT_EQ(0U, peek(0, PSTATE_CTL));
	poke(1, PSTATE_CTL, 0);
}

TEST_F(amd, the_first_writer_holds_the_register_until_it_is_killed)
{
	const pid_t holder = holder_of(OPS({ PSTATE_CTL, 1, 7, 2 }));
	struct pmcx_hold *holds;

	EXPECT_EQ(-EBUSY, pmcx_msr_write(self->dev, 1, PSTATE_CTL, 1, 7, 0));
	EXPECT_EQ((uint64_t)holder, pmcx_last_refusal()->detail);
	EXPECT_DENIED(HELD, pmcx_msr_write(self->dev, 1, PSTATE_CTL, 1, 7, PMCX_MSR_KEEP));
	EXPECT_DENIED(HELD, pmcx_msr_query(self->dev, 1, PSTATE_CTL, 7, 0, NULL));
	ASSERT_EQ(1, pmcx_hold_list(self->dev, &holds));
	EXPECT_EQ(0, memcmp(holds, &(struct pmcx_hold){ 0, holder, PSTATE_CTL, 1, 7 },
			    offsetof(struct pmcx_hold, id)));
	EXPECT_NE(0, holds->id);
	free(holds);
	ASSERT_DONE(pmcx_msr_write(self->dev, 0, PSTATE_CTL, 1, 7, 0));

	kill_and_wait(holder);
	EXPECT_EQ(0U, peek(1, PSTATE_CTL));
	ASSERT_DONE(pmcx_msr_write(self->dev, 1, PSTATE_CTL, 1, 7, 0));
}

TEST_F(amd, a_holder_in_another_pid_namespace_is_not_named)
{
	int status;

	ASSERT_LT(0, holder_of(OPS({ PSTATE_CTL, 1, 7, 2 })));
	ASSERT_EQ(0, unshare(CLONE_NEWPID));
	if (!fork())
		_exit(pmcx_msr_write(self->dev, 1, PSTATE_CTL, 1, 7, 0) != -EBUSY ||
		      pmcx_last_refusal()->detail);
	wait(&status);
	EXPECT_EQ(0, status);
}

TEST_F(amd, revoking_a_listed_holder_in_another_pid_namespace_revokes_nobody)
{
	struct pmcx_hold *holds;
	int status;

	ASSERT_LT(0, holder_of(OPS({ PSTATE_CTL, 1, 7, 2 })));
	ASSERT_EQ(0, unshare(CLONE_NEWPID));
	if (!fork())
		_exit(pmcx_hold_list(self->dev, &holds) != 1 ||
		      pmcx_msr_write(self->dev, 0, PSTATE_CTL, 1, 7, 0) ||
		      pmcx_hold_revoke(self->dev, (pid_t)holds->pid) != -ESRCH);
	wait(&status);
	EXPECT_EQ(0, status);
	EXPECT_EQ(1U, peek(0, PSTATE_CTL));
	EXPECT_EQ(2U, peek(1, PSTATE_CTL));
}

TEST_F(amd, revoking_undoes_the_writes_of_one_pid)
{
	const pid_t first = holder_of(OPS({ PSTATE_CTL, 0, 7, 1 }));

	ASSERT_LT(0, holder_of(OPS({ PSTATE_CTL, 1, 7, 2 })));
	ASSERT_DONE(pmcx_hold_revoke(self->dev, first));
	EXPECT_EQ(0U, peek(0, PSTATE_CTL));
	EXPECT_EQ(2U, peek(1, PSTATE_CTL));
	EXPECT_DENIED(NO_PROCESS, pmcx_hold_revoke(self->dev, first));
	ASSERT_DONE(pmcx_hold_revoke(self->dev, 0));
	EXPECT_EQ(0U, peek(1, PSTATE_CTL));
}

TEST_F(amd, a_kept_write_stays_and_holds_nothing)
{
	const uint64_t old = peek(1, HWCR);

	ASSERT_DONE(pmcx_msr_write(self->dev, 0, PSTATE_CTL, 1, 7, PMCX_MSR_KEEP));
	EXPECT_EQ(0, count_holds(self->dev));
	ASSERT_DONE(pmcx_msr_write(self->dev, 1, HWCR, HWCR_CPB_DIS, HWCR_CPB_DIS | HWCR_IRPERF_EN,
				   0));
	ASSERT_DONE(pmcx_msr_write(self->dev, 1, HWCR, HWCR_CPB_DIS, HWCR_CPB_DIS, PMCX_MSR_KEEP));
	close(self->dev);
	EXPECT_EQ(1U, peek(0, PSTATE_CTL));
	EXPECT_EQ(old | HWCR_CPB_DIS, peek(1, HWCR));
	poke(0, PSTATE_CTL, 0);
	poke(1, HWCR, old);
}

TEST_F(amd, a_query_touches_nothing)
{
	uint64_t writable;

	model_call(MODEL_FAULT, HWCR, 1000);
	ASSERT_DONE(pmcx_msr_query(self->dev, 1, HWCR, HWCR_CPB_DIS, 0, &writable));
	EXPECT_EQ(HWCR_CPB_DIS | HWCR_IRPERF_EN, writable);
	EXPECT_DENIED(OUTSIDE_MASK, pmcx_msr_query(self->dev, 1, HWCR, ALL, 0, NULL));
	EXPECT_EQ(1000U, model_call(MODEL_FAULT, HWCR, 0));
	EXPECT_EQ(0, count_holds(self->dev));
}

TEST_F(amd, one_bit_of_an_unknown_register_is_held_everywhere_and_undone_alone)
{
	const uint64_t bit = 1ULL << 54, kernels = 1ULL << 10;
	const int other = pmcx_open(O_RDWR);

	EXPECT_DENIED(NOT_IN_POLICY, pmcx_msr_write(self->dev, 1, LS_CFG, bit, bit, 0));
	EXPECT_MESSAGE("write 0xc0011020 mask 0x40000000000000");
	ASSERT_DONE(load_rules(self->dev, RULES({ LS_CFG, PMCX_EVERYONE, bit })));
	ASSERT_DONE(pmcx_msr_write(self->dev, 1, LS_CFG, bit, bit, 0));
	EXPECT_DENIED(HELD, pmcx_msr_write(other, 0, LS_CFG, bit, bit, 0));

	poke(1, LS_CFG, bit | kernels);
	EXPECT_EQ(0, pmcx_msr_release(self->dev, PMCX_RELEASE_ALL));
	EXPECT_EQ(kernels, peek(1, LS_CFG));
	poke(1, LS_CFG, 0);
}

/* CPUs 0 and 1 are one package. */
TEST_F(intel, a_shared_register_is_held_in_its_domain_and_undone_once)
{
	const uint64_t old = peek(0, POWER_LIMIT);
	const int other = pmcx_open(O_RDWR);

	for (int i = 0; i < 4; i++)
		ASSERT_DONE(pmcx_msr_write(self->dev, i % 2, POWER_LIMIT, 100 + i, 0x7fff, 0));
	EXPECT_EQ(1, count_holds(self->dev));
	EXPECT_DENIED(HELD, pmcx_msr_write(other, 1, POWER_LIMIT, 1, 0x7fff, 0));
	ASSERT_DONE(pmcx_msr_write(other, 2, POWER_LIMIT, 1, 0x7fff, 0));
	EXPECT_EQ(0, pmcx_msr_release(self->dev, PMCX_RELEASE_ALL));
	EXPECT_EQ(old, peek(0, POWER_LIMIT));
}

TEST_F(intel, a_count_that_the_narrow_address_would_cut_is_refused)
{
	const uint32_t narrow = 0xc1, wide = 0x4c1;
	const uint64_t old = peek(1, wide);

	EXPECT_DENIED(FAULTED, pmcx_msr_write(self->dev, 1, narrow, 1ULL << 40, ALL, 0));
	EXPECT_EQ(old, peek(1, wide));
	ASSERT_DONE(pmcx_msr_write(self->dev, 1, narrow, (1ULL << 48) - 5, ALL, 0));
	ASSERT_DONE(pmcx_msr_write(self->dev, 1, wide, 1ULL << 40, ALL, 0));
	close(self->dev);
	EXPECT_EQ(old, peek(1, wide));
}

/* Nothing else uses the second package's DRAM limit, which stays locked. */
TEST_F(intel, a_lock_bit_needs_keep_and_a_write_that_is_ignored_fails)
{
	EXPECT_DENIED(NEEDS_KEEP,
		      pmcx_msr_write(self->dev, 2, DRAM_LIMIT, DRAM_LOCK, DRAM_LOCK, 0));
	EXPECT_EQ(0U, peek(2, DRAM_LIMIT));
	ASSERT_DONE(pmcx_msr_write(self->dev, 2, DRAM_LIMIT, DRAM_LOCK, DRAM_LOCK, PMCX_MSR_KEEP));
	EXPECT_DENIED(FAULTED, pmcx_msr_write(self->dev, 2, DRAM_LIMIT, 5, 0x7fff, 0));
	EXPECT_MESSAGE("ignored the write to bits 0x5");
}

TEST_F(savic, the_page_is_hidden_and_preserved_and_only_allowednmi_changes)
{
	const uint64_t old = peek(1, SAVIC_CONTROL), page = old & ~0xfffULL;
	struct pmcx_batch *batch;
	uint64_t value;

	ASSERT_NE(0U, page);
	ASSERT_DONE(pmcx_msr_read(self->dev, 1, SAVIC_CONTROL, &value));
	EXPECT_EQ(3U, value);

	/* A right guess at the address is refused like a wrong one. */
	EXPECT_DENIED(OUTSIDE_MASK, pmcx_msr_write(self->dev, 1, SAVIC_CONTROL, old, ALL, 0));
	EXPECT_DENIED(OUTSIDE_MASK, pmcx_msr_write(self->dev, 1, SAVIC_CONTROL, 2, ALL, 0));
	EXPECT_EQ(1U, pmcx_last_refusal()->detail);

	batch = pmcx_batch_open(self->dev,
				OPS({ SAVIC_CONTROL, 1, ALL, 1 }, { SAVIC_CONTROL, 1 }), 0);
	ASSERT_MADE(batch);
	ASSERT_DONE(pmcx_batch_run(batch));
	EXPECT_EQ(3U, pmcx_batch_results(batch)[0].value);
	EXPECT_EQ(1U, pmcx_batch_results(batch)[1].value);
	EXPECT_EQ(page | 1, peek(1, SAVIC_CONTROL));
	close(self->dev);
	EXPECT_EQ(old, peek(1, SAVIC_CONTROL));
}

TEST_HARNESS_MAIN
