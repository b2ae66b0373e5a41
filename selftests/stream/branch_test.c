// SPDX-License-Identifier: GPL-2.0
// rig: 6.1/zen2 6.12/zen5,zen5-lbr8-anynmi 7.3/zen5
/* Branch records. */
#include <cpuid.h>
#include <fcntl.h>

#include "lib/hot.h"
#include "lib/streams.h"
#include "lib/test.h"

static struct pmcx_stream *with_branches(const char *event, uint64_t period)
{
	return SAMPLER(pmcx_open(O_RDONLY), event, .period = period, .flags = PMCX_SAMPLE_BRANCHES,
		       .rings.size = 1 << 20);
}

static unsigned int depth_of_cpuid(void)
{
	unsigned int eax, ebx = 0, ecx, edx;

	__get_cpuid(0x80000022, &eax, &ebx, &ecx, &edx);
	return ebx >> 4 & 0x3f;
}

static void check_zigzag(struct __test_metadata *_metadata, const struct pmcx_sample *sample)
{
	const int size = (int)(depth_of_cpuid() * sizeof(struct pmcx_branch));
	unsigned int skips = 0;
	const void *data;

	ASSERT_EQ(depth_of_cpuid(), sample->nr_branches);
	EXPECT_EQ(sizeof(*sample) + size + sizeof(struct pmcx_extension), sample->record.size);
	EXPECT_EQ(size, pmcx_sample_extension(sample, PMCX_EXTENSION_BRANCHES, &data));
	EXPECT_EQ((const void *)&sample->branches[0], data);

	for (unsigned int i = 0; i < sample->nr_branches; i++) {
		const struct pmcx_branch *branch = &sample->branches[i];
		const bool skip = branch->from == (uintptr_t)zigzag_skip;

		EXPECT_TRUE(skip || branch->from == (uintptr_t)zigzag_loop);
		EXPECT_EQ(skip ? (uintptr_t)zigzag_skipped : (uintptr_t)zigzag, branch->to);
		EXPECT_EQ(skip ? PMCX_BRANCH_MISPREDICTED : 0, branch->flags);
		/* The pattern is skip, loop, loop. */
		EXPECT_EQ(sample->branches[i % 3].from, branch->from);
		skips += i < 3 && skip;
	}
	EXPECT_EQ(1U, skips);
}

TEST(branches_are_those_of_the_program_at_the_depth_of_cpuid)
{
	const struct pmcx_sample *sample;
	struct pmcx_stream *stream;
	unsigned int checked = 0;

	NEED("lbr model");
	ASSERT_EQ(0, become_user(0));
	stream = with_branches("instructions:u", PERIOD);
	ASSERT_OPENED(stream);
	zigzag(200000);
	ASSERT_EQ(0, pmcx_stream_stop(stream));

	for (; (sample = pmcx_stream_next_sample(stream)); checked++)
		if (checked < 17)
			check_zigzag(_metadata, sample);
	EXPECT_EQ(18U, checked);
}

TEST(a_reader_skips_an_extension_that_it_does_not_know)
{
	/* A head, one branch and its end, and two words of type 99 and their end. */
	union {
		struct pmcx_sample sample;
		struct pmcx_extension ends[5 + 3 + 1 + 2 + 1];
	} record = { .ends = {} };
	struct pmcx_extension *last = &record.ends[11];
	struct pmcx_sample *sample = &record.sample;
	const void *data;

	sample->record.size = sizeof(record);
	record.ends[8] = (struct pmcx_extension){ PMCX_EXTENSION_BRANCHES, 24 };
	*last = (struct pmcx_extension){ 99, 16 };

	EXPECT_EQ(24, pmcx_sample_extension(sample, PMCX_EXTENSION_BRANCHES, &data));
	EXPECT_EQ((const void *)&record.ends[5], data);
	EXPECT_EQ(16, pmcx_sample_extension(sample, 99, &data));
	EXPECT_EQ((const void *)&record.ends[9], data);
	EXPECT_EQ(0, pmcx_sample_extension(sample, 98, &data));
	EXPECT_EQ(NULL, data);

	last->size = 56;
	EXPECT_EQ(-EBADMSG, pmcx_sample_extension(sample, 99, &data));
	last->size = 12;
	EXPECT_EQ(-EBADMSG, pmcx_sample_extension(sample, 99, &data));
}

static void sample_system_calls(struct __test_metadata *_metadata, const char *event,
				uint64_t period, struct harvest *sum)
{
	struct pmcx_stream *stream = with_branches(event, period);
	uint64_t periods;

	ASSERT_OPENED(stream);
	for (int i = 0; i < 2000; i++)
		getppid();
	ASSERT_EQ(0, harvest_all(stream, sum));
	EXPECT_LT(20U, sum->samples);
	periods = sum->totals.count.value / period;
	EXPECT_GE(periods, sum->samples + sum->totals.lost);
	EXPECT_LE(periods - 1, sum->samples + sum->totals.lost);
	EXPECT_LT(sum->samples * (depth_of_cpuid() / 2), sum->branches);
	EXPECT_GE(sum->samples * depth_of_cpuid(), sum->branches);
}

TEST(neither_end_of_a_users_branch_is_in_the_kernel)
{
	struct harvest sum = {};

	NEED("lbr");
	ASSERT_EQ(0, become_user(0));
	sample_system_calls(_metadata, "instructions:u", 499, &sum);
	EXPECT_EQ(0U, sum.kernel_addresses);
}

TEST(kernel_branches_come_with_a_kernel_event)
{
	struct harvest sum = {};

	NEED("lbr root");
	sample_system_calls(_metadata, "instructions", 20011, &sum);
	EXPECT_LT(sum.samples, sum.kernel_addresses);
}

TEST(a_cpu_without_branch_records_says_so)
{
	NEED("pmu !lbr");
	EXPECT_REFUSED(with_branches("cycles:u", PERIOD), EOPNOTSUPP,
		       PMCX_REASON_NO_BRANCH_RECORDS);
}

TEST(a_clock_has_no_branch_records)
{
	NEED("lbr");
	EXPECT_REFUSED(with_branches("cpu-clock", PERIOD), ENOENT, PMCX_REASON_BAD_EVENT);
}

TEST_HARNESS_MAIN
