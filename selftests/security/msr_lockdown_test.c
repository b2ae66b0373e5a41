// SPDX-License-Identifier: GPL-2.0
// rig: 6.12/zen5 alone
/* What needs a kernel that nothing has tainted, and then one that is locked down. */
#include "lib/test.h"
#include "lib/msr.h"
#include "lib/streams.h"

#define WRITES	100000
#define TAINT	"/proc/sys/kernel/tainted"

SCENE(alone, "amd model");

TEST_F(alone, allowed_writes_log_nothing_and_taint_nothing)
{
	static struct pmcx_msr_op ops[100];
	const int log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK);
	const long out_of_spec = 1 << 2, flags = read_number(TAINT);
	struct pmcx_batch *batch;
	char line[1024];

	ASSERT_EQ(0, flags & out_of_spec);
	ASSERT_EQ(0, lseek(log, 0, SEEK_END));
	for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
		ops[i] = (struct pmcx_msr_op){ PSTATE_CTL, 1, 7, i % 3 };
	batch = pmcx_batch_open(self->dev, ops, ARRAY_SIZE(ops), 0);
	ASSERT_MADE(batch);
	for (size_t done = 0; done < WRITES; done += ARRAY_SIZE(ops))
		ASSERT_DONE(pmcx_batch_run(batch) ?:
			    pmcx_msr_write(self->dev, 0, PSTATE_CTL, 1, 7, 0));
	close(self->dev);

	for (ssize_t length; (length = read(log, line, sizeof(line) - 1)) > 0;) {
		line[length] = '\0';
		EXPECT_FALSE(strcasestr(line, "pmcx") || strcasestr(line, "msr"))
			TH_LOG("%s", line);
	}
	EXPECT_EQ(flags, read_number(TAINT));
}

TEST_F(alone, lockdown_refuses_every_write_but_not_reads_or_the_undo)
{
	struct pmcx_batch *batch = pmcx_batch_open(self->dev, OPS({ PSTATE_CTL, 1, 7, 1 }), 0);
	static const char *const levels[] = { "integrity", "confidentiality" };
	const int away = pmcx_open(O_RDWR);
	const uint64_t select = peek(2, PERF_CTL(3));
	uint64_t value;

	ASSERT_MADE(batch);
	ASSERT_DONE(pmcx_msr_write(away, 2, PSTATE_CTL, 2, 7, 0));
	ASSERT_DONE(pmcx_msr_write(away, 2, PERF_CTL(3), 0xc2, ALL, 0));
	ASSERT_DONE(pmcx_msr_write(self->dev, 1, PSTATE_CTL, 2, 7, 0));
	for (size_t i = 0; i < ARRAY_SIZE(levels); i++) {
		ASSERT_EQ(0, write_text("/sys/kernel/security/lockdown", levels[i]));
		EXPECT_DENIED(LOCKDOWN, pmcx_msr_write(self->dev, 1, PSTATE_CTL, 1, 7, 0));
		EXPECT_MESSAGE("lockdown");
		EXPECT_DENIED(LOCKDOWN,
			      pmcx_msr_write(self->dev, 0, PSTATE_CTL, 1, 7, PMCX_MSR_KEEP));
		EXPECT_DENIED(LOCKDOWN, pmcx_msr_query(self->dev, 1, PSTATE_CTL, 7, 0, NULL));
		EXPECT_DENIED(LOCKDOWN, pmcx_batch_run(batch));
		EXPECT_NOT_MADE(LOCKDOWN,
				pmcx_batch_open(self->dev, OPS({ PSTATE_CTL, 0, 7, 1 }), 0));
		EXPECT_NOT_MADE(LOCKDOWN, pmcx_pmc_open(self->dev, NULL));
		ASSERT_DONE(pmcx_msr_read(self->dev, 1, PSTATE_CTL, &value));
		EXPECT_EQ(2U, value);
	}

	/* Making a write again is a write too. */
	ASSERT_EQ(0, set_cpu_online(2, false) ?: set_cpu_online(2, true));
	EXPECT_EQ(0U, peek(2, PSTATE_CTL));
	EXPECT_EQ(select, peek(2, PERF_CTL(3)));
	EXPECT_DENIED(LOCKDOWN, pmcx_msr_release(away, PMCX_RELEASE(PMCX_LEASE_NONE)));
	EXPECT_DENIED(LOCKDOWN, pmcx_msr_release(away, PMCX_RELEASE(PMCX_LEASE_PMU)));
	EXPECT_EQ(2U, peek(1, PSTATE_CTL));

	close(self->dev);
	EXPECT_EQ(0U, peek(1, PSTATE_CTL));
}

TEST_HARNESS_MAIN
