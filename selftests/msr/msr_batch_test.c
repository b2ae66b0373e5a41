// SPDX-License-Identifier: GPL-2.0
// rig: 6.1/zen2 6.12/zen5 7.3/zen5
/* Prepared batches, and their limits. */
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "lib/test.h"
#include "lib/msr.h"
#include "vm/model/leaf.h"

SCENE(batch, "amd model");

/* @nr reads of the TSC, on @cpus CPUs in turn. */
static struct pmcx_batch *open_reads(int dev, size_t nr, unsigned int cpus)
{
	struct pmcx_msr_op *ops = calloc(nr, sizeof(*ops));
	struct pmcx_batch *batch;

	for (size_t i = 0; i < nr; i++)
		ops[i] = (struct pmcx_msr_op){ TSC, i % cpus };
	batch = pmcx_batch_open(dev, ops, nr, 0);
	free(ops);
	return batch;
}

TEST_F(batch, results_come_in_the_order_given_with_a_time_on_every_run)
{
	struct pmcx_batch *batch = pmcx_batch_open(self->dev, OPS({ PSTATE_CTL, 2 }, { HWCR, 0 },
								  { PSTATE_CTL, 1 }), 0);
	const struct pmcx_msr_result *results;

	ASSERT_MADE(batch);
	results = pmcx_batch_results(batch);
	EXPECT_EQ(-ENODATA, pmcx_batch_status(batch, 0));
	close(self->dev);

	for (uint64_t pstate = 3; pstate--;) {
		const uint64_t before = clock_ns(CLOCK_MONOTONIC);

		poke(2, PSTATE_CTL, pstate);
		ASSERT_DONE(pmcx_batch_run(batch));
		EXPECT_EQ(pstate, results[0].value);
		EXPECT_EQ(peek(0, HWCR), results[1].value);
		EXPECT_EQ(0U, results[2].value);
		for (int i = 0; i < 3; i++)
			EXPECT_TRUE(before < results[i].time &&
				    results[i].time < clock_ns(CLOCK_MONOTONIC));
	}
}

TEST_F(batch, a_read_that_faults_leaves_the_others_good)
{
	struct pmcx_batch *batch = pmcx_batch_open(self->dev, OPS({ HWCR, 1 }, { PSTATE_CTL, 1 },
								  { CPUID_EXT_FEAT, 1 }), 0);

	ASSERT_MADE(batch);
	model_call(MODEL_FAULT, PSTATE_CTL, 1);
	EXPECT_DENIED(FAULTED, pmcx_batch_run(batch));
	EXPECT_EQ(1U, pmcx_last_refusal()->index);
	EXPECT_EQ(0, pmcx_batch_status(batch, 0));
	EXPECT_EQ(-EIO, pmcx_batch_status(batch, 1));
	EXPECT_EQ(peek(1, CPUID_EXT_FEAT), pmcx_batch_results(batch)[2].value);
	EXPECT_EQ(0, pmcx_batch_run(batch));
}

TEST_F(batch, it_is_checked_whole_when_it_is_opened)
{
	EXPECT_NOT_MADE(FORBIDDEN, pmcx_batch_open(self->dev, OPS({ PSTATE_CTL, 1, 7, 1 },
								  { LSTAR, 0 }), 0));
	EXPECT_EQ(1U, pmcx_last_refusal()->index);
	EXPECT_NOT_MADE(CPU_OFFLINE, pmcx_batch_open(self->dev, OPS({ TSC, PMCX_THIS_CPU }), 0));
	EXPECT_EQ(0U, peek(1, PSTATE_CTL));
}

TEST_F(batch, a_bit_outside_the_mask_is_found_before_any_write)
{
	struct pmcx_batch *batch = pmcx_batch_open(self->dev, OPS({ PSTATE_CTL, 0, 7, 1 },
								  { HWCR, 1, ALL, 0 }), 0);

	ASSERT_MADE(batch);
	model_call(MODEL_FAULT, PSTATE_CTL, 1000);
	EXPECT_DENIED(OUTSIDE_MASK, pmcx_batch_run(batch));
	EXPECT_EQ(1000U, model_call(MODEL_FAULT, PSTATE_CTL, 0));
	EXPECT_DENIED(OUTSIDE_MASK, pmcx_batch_status(batch, 0));
}

TEST_F(batch, a_fault_at_any_access_rolls_every_write_back)
{
	const uint64_t hwcr = peek(1, HWCR), select = peek(1, PERF_CTL(0));
	struct pmcx_batch *batch;
	int nth = 0;

	ASSERT_DONE(load_rules(self->dev, RULES({ LS_CFG, PMCX_EVERYONE, ALL })));
	/* The CPUs work at once, and with a register that they may share, in turn. */
	for (int shared = 0; shared < 2; shared++) {
		const struct pmcx_msr_op ops[] = {
			{ HWCR, 1, HWCR_CPB_DIS, HWCR_CPB_DIS }, { PERF_CTL(0), 1, ALL, 0xc2 },
			{ shared ? LS_CFG : PSTATE_CTL, 3, 1, 1 }, { PSTATE_CTL, 1, 7, 1 },
			{ PSTATE_CTL, 1 }, { PSTATE_CTL, 1, 7, 2 }, { PSTATE_CTL, 2, 7, 3 },
		};

		batch = pmcx_batch_open(self->dev, ops, ARRAY_SIZE(ops), 0);
		ASSERT_MADE(batch);
		for (nth = 1;; nth++) {
			model_call(MODEL_FAULT, PSTATE_CTL, nth);
			if (!pmcx_batch_run(batch))
				break;
			ASSERT_EQ(PMCX_REASON_FAULTED, pmcx_last_refusal()->reason);
			ASSERT_EQ(PMCX_REASON_FAULTED, pmcx_batch_results(batch)[0].reason);
			ASSERT_EQ(0U, peek(1, PSTATE_CTL) | peek(2, PSTATE_CTL) |
				      peek(3, PSTATE_CTL) | peek(3, LS_CFG));
			ASSERT_EQ(hwcr, peek(1, HWCR));
			ASSERT_EQ(select, peek(1, PERF_CTL(0)));
			ASSERT_EQ(0, count_holds(self->dev));
		}
		model_call(MODEL_FAULT, PSTATE_CTL, 0);
		EXPECT_EQ(shared ? 11 : 14, nth);
		EXPECT_EQ(1U, pmcx_batch_results(batch)[4].value);
		EXPECT_EQ(2U, peek(1, PSTATE_CTL));
		EXPECT_EQ(0, pmcx_msr_release(self->dev, PMCX_RELEASE_ALL));
	}
}

TEST_F(batch, a_held_register_refuses_all_of_it)
{
	struct pmcx_batch *batch = pmcx_batch_open(self->dev, OPS({ PSTATE_CTL, 0, 7, 1 },
								  { PSTATE_CTL, 1, 7, 1 }), 0);
	const pid_t holder = holder_of(OPS({ PSTATE_CTL, 1, 7, 2 }));

	ASSERT_MADE(batch);
	EXPECT_DENIED(HELD, pmcx_batch_run(batch));
	EXPECT_EQ((uint64_t)holder, pmcx_last_refusal()->detail);
	EXPECT_EQ(0U, peek(0, PSTATE_CTL));
	EXPECT_EQ(1, count_holds(self->dev));
}

TEST_F(batch, its_writes_end_with_the_device_and_not_with_it)
{
	struct pmcx_batch *first = pmcx_batch_open(self->dev, OPS({ PSTATE_CTL, 1, 7, 1 }), 0);
	struct pmcx_batch *second = pmcx_batch_open(self->dev, OPS({ PSTATE_CTL, 1, 7, 2 }), 0);

	ASSERT_MADE(first && second);
	ASSERT_DONE(pmcx_batch_run(first));
	pmcx_batch_close(first);
	EXPECT_EQ(1U, peek(1, PSTATE_CTL));
	close(self->dev);
	EXPECT_DENIED(REVOKED, pmcx_batch_run(second));
	EXPECT_EQ(0U, peek(1, PSTATE_CTL));
}

TEST_F(batch, it_takes_one_round_for_128_accesses_and_no_ipi_for_this_cpu)
{
	static const struct { size_t reads; unsigned int cpus; uint64_t ipis; } runs[] = {
		{ 1000, 1, 0 }, { 2 * 128, 2, 1 }, { 2 * 128 + 1, 2, 1 }, { 2 * 129, 2, 2 },
	};

	NEED("icount");
	ASSERT_EQ(0, pin_to_cpu(0));
	for (size_t i = 0; i < ARRAY_SIZE(runs); i++) {
		struct pmcx_batch *batch = open_reads(self->dev, runs[i].reads, runs[i].cpus);
		int right = 0;

		ASSERT_MADE(batch);
		/* The rest of the machine sends some too, and a CPU about to halt needs none. */
		for (int try = 0; try < 9; try++) {
			uint64_t before;

			usleep(1000);
			before = model_call(MODEL_METER, MODEL_IPIS, 0);
			ASSERT_DONE(pmcx_batch_run(batch));
			right += model_call(MODEL_METER, MODEL_IPIS, 0) - before == runs[i].ipis;
		}
		EXPECT_LE(5, right);
	}
}

TEST_F(batch, it_works_at_its_limit_and_is_refused_past_it)
{
	const struct pmcx_msr_result *results;
	struct pmcx_batch *batch;
	size_t rising = 0;

	NEED("!faults");	/* the debug kernel takes long */
	batch = open_reads(self->dev, PMCX_MAX_OPS, 4);
	ASSERT_MADE(batch);
	ASSERT_DONE(pmcx_batch_run(batch));
	results = pmcx_batch_results(batch);
	for (size_t i = 4; i < PMCX_MAX_OPS; i++)
		rising += results[i].value > results[i - 4].value;
	EXPECT_EQ(PMCX_MAX_OPS - 4U, rising);

	EXPECT_NOT_MADE(LIMIT, pmcx_batch_open(self->dev, NULL, PMCX_MAX_OPS + 1, 0));
	EXPECT_MESSAGE("limit of 262144");
}

TEST_F(batch, its_descriptor_is_close_on_exec_and_maps_only_for_reading)
{
	struct pmcx_batch *batch = open_reads(self->dev, 1, 1);
	struct pmcx_msr read = { .header.size = sizeof(read), .op.msr = TSC };

	ASSERT_MADE(batch);
	EXPECT_EQ(FD_CLOEXEC, fcntl(pmcx_batch_fd(batch), F_GETFD));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, 1, PROT_WRITE, MAP_SHARED, pmcx_batch_fd(batch), 0));
	EXPECT_EQ(-1, mprotect((void *)pmcx_batch_results(batch), 1, PROT_WRITE));
	EXPECT_EQ(-1, ioctl(pmcx_batch_fd(batch), PMCX_MSR_READ, &read));
	EXPECT_EQ(ENOTTY, errno);
}

TEST_HARNESS_MAIN
