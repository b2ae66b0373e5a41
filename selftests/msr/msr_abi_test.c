// SPDX-License-Identifier: GPL-2.0
// rig: 6.1/zen2 6.12/none 7.3/zen5
/* The ABI's rules, in each request for registers. None of this needs a PMU. */
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "lib/test.h"
#include "lib/msr.h"

/* @first is its size in the first release that had it. */
#define REQUEST(cmd, first, tag)	{ #cmd, cmd, first, sizeof(struct tag) }
#define RESERVING(cmd, first, tag, field) \
	{ #cmd, cmd, first, sizeof(struct tag), offsetof(struct tag, field) }

static const struct request {
	const char *name;
	unsigned int cmd;
	size_t first;
	size_t size;
	size_t reserved;
} requests[] = {
	REQUEST(PMCX_MSR_READ, 48, pmcx_msr),
	REQUEST(PMCX_MSR_WRITE, 48, pmcx_msr),
	REQUEST(PMCX_MSR_QUERY, 48, pmcx_msr),
	REQUEST(PMCX_MSR_RELEASE, 24, pmcx_header),
	RESERVING(PMCX_CHILD_OPEN, 24, pmcx_child_open, reserved),
	RESERVING(PMCX_UPTIME, 40, pmcx_uptime, reserved),
	RESERVING(PMCX_NARROW, 56, pmcx_narrow, reserved),
	RESERVING(PMCX_BATCH_OPEN, 40, pmcx_batch_open, reserved2),
	RESERVING(PMCX_HOLD_LIST, 40, pmcx_hold_list, hold_size),
	RESERVING(PMCX_HOLD_REVOKE, 32, pmcx_hold_revoke, reserved),
	RESERVING(PMCX_POLICY_LOAD, 56, pmcx_policy_request, reserved2),
	RESERVING(PMCX_POLICY_GET, 56, pmcx_policy_request, reserved2),
};

/* Sends zeroes but for the size, the flags and, unless @mark is 0, a 1 in that byte. */
static int send(int dev, const struct request *request, size_t size, uint32_t flags, size_t mark)
{
	union {
		struct pmcx_header header;
		char bytes[256];
	} buffer = { .bytes = {} };

	buffer.header.size = size;
	buffer.header.flags = flags;
	if (mark)
		buffer.bytes[mark] = 1;
	return ioctl(dev, request->cmd, &buffer) < 0 ? errno : 0;
}

TEST(sizes_flags_reserved_fields_and_pointers_are_checked)
{
	const int dev = pmcx_open(O_RDONLY);

	for (const struct request *r = requests; r < requests + ARRAY_SIZE(requests); r++) {
		EXPECT_TRUE(send(dev, r, r->first - 4, 0, 0) == EINVAL &&
			    send(dev, r, r->size + 8, 0, r->size + 7) == E2BIG &&
			    send(dev, r, 1 << 20, 0, 0) == E2BIG &&
			    send(dev, r, r->size, 1U << 31, 0) == EINVAL &&
			    (!r->reserved || send(dev, r, r->size, 0, r->reserved) == EINVAL) &&
			    ioctl(dev, r->cmd, NULL) == -1 && errno == EFAULT)
			TH_LOG("%s", r->name);
	}
}

TEST(a_newer_callers_structure_works_while_its_new_fields_are_zero)
{
	struct {
		struct pmcx_msr msr;
		uint64_t newer;
	} read = { .msr = { .header.size = sizeof(read), .op = { TSC, PMCX_THIS_CPU } } };

	NEED("root");
	ASSERT_EQ(0, ioctl(pmcx_open(O_RDONLY), PMCX_MSR_READ, &read));
	EXPECT_NE(0U, read.msr.op.value);
	EXPECT_GT((uint32_t)PMCX_MAX_CPUS, read.msr.op.cpu);
}

TEST(a_reply_says_how_much_it_has_filled_and_stays_within_the_callers_size)
{
	struct {
		struct pmcx_info info;
		uint64_t newer;
	} reply = { .info.header.size = sizeof(reply) };
	const int dev = pmcx_open(O_RDONLY);

	ASSERT_EQ(0, ioctl(dev, PMCX_INFO, &reply));
	EXPECT_EQ(sizeof(reply.info), reply.info.header.size);
	EXPECT_EQ((uint32_t)PMCX_ABI, reply.info.abi);

	reply.info.header.size = offsetof(struct pmcx_info, id);
	reply.info.id = ALL;
	ASSERT_EQ(0, ioctl(dev, PMCX_INFO, &reply));
	EXPECT_EQ(offsetof(struct pmcx_info, id), reply.info.header.size);
	EXPECT_EQ(ALL, reply.info.id);
}

TEST(a_batch_goes_by_the_callers_sizes_of_elements)
{
	struct {
		struct pmcx_msr_op op;
		uint64_t newer;
	} ops[] = { { { TSC } }, { { TSC } } };
	const struct {
		struct pmcx_msr_result result;
		uint64_t newer;
	} *results;
	struct pmcx_batch_open open = {
		.header.size = sizeof(open), .ops = (uintptr_t)ops, .nr_ops = ARRAY_SIZE(ops),
		.op_size = sizeof(*ops), .result_size = sizeof(*results),
	};
	struct pmcx_header run = { sizeof(run) };
	const int dev = pmcx_open(O_RDONLY);
	int batch;

	NEED("root");
	batch = ioctl(dev, PMCX_BATCH_OPEN, &open);
	results = mmap(NULL, 2 * sizeof(*results), PROT_READ, MAP_SHARED, batch, 0);
	ASSERT_EQ(0, ioctl(batch, PMCX_BATCH_RUN, &run));
	EXPECT_LT(results[0].result.value, results[1].result.value);
	EXPECT_EQ(results[0].result.time, results[1].result.time);
	EXPECT_EQ(0U, results[0].newer | results[1].newer);

	ops[1].newer = 1;
	EXPECT_EQ(E2BIG, ioctl(dev, PMCX_BATCH_OPEN, &open) < 0 ? errno : 0);
}

TEST(a_request_without_an_argument_insists_on_zero)
{
	const struct pmcx_set *set = pmcx_count("task-clock");

	ASSERT_MADE(set);
	EXPECT_EQ(0, ioctl(pmcx_set_fd(set), PMCX_SET_STOP, 0));
	EXPECT_EQ(EINVAL, ioctl(pmcx_set_fd(set), PMCX_SET_START, 1) < 0 ? errno : 0);
}

/* Its build compares the sizes of all structures, and it exits with the step that failed. */
TEST(a_32_bit_program_reads_and_runs_a_batch)
{
	NEED("root");
	EXPECT_EQ(0, system("msr32"));
}

TEST_HARNESS_MAIN
