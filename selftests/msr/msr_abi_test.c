// SPDX-License-Identifier: GPL-2.0
// rig: 6.1/zen2 6.12/none 7.3/zen5
/* The ABI's rules, in each request for registers. None of this needs a PMU. */
#include <sys/ioctl.h>

#include "lib/test.h"
#include "lib/msr.h"

#define REQUEST(cmd, type)		{ #cmd, cmd, sizeof(type) }
#define RESERVING(cmd, type)		{ #cmd, cmd, sizeof(type), offsetof(type, reserved) }

static const struct request {
	const char *name;
	unsigned int cmd;
	size_t size;
	size_t reserved;
} requests[] = {
	REQUEST(PMCX_CHILD_OPEN, struct pmcx_header),
	REQUEST(PMCX_UPTIME, struct pmcx_uptime),
	REQUEST(PMCX_MSR_READ, struct pmcx_msr),
	REQUEST(PMCX_MSR_WRITE, struct pmcx_msr),
	REQUEST(PMCX_MSR_QUERY, struct pmcx_msr),
	REQUEST(PMCX_MSR_RELEASE, struct pmcx_header),
	REQUEST(PMCX_NARROW, struct pmcx_narrow),
	RESERVING(PMCX_BATCH_OPEN, struct pmcx_batch_open),
	RESERVING(PMCX_HOLD_LIST, struct pmcx_hold_list),
	RESERVING(PMCX_HOLD_REVOKE, struct pmcx_hold_revoke),
	RESERVING(PMCX_POLICY_LOAD, struct pmcx_policy_request),
	RESERVING(PMCX_POLICY_GET, struct pmcx_policy_request),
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
		EXPECT_TRUE(send(dev, r, r->size - 4, 0, 0) == EINVAL &&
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

/* Its build compares the sizes of all structures, and it exits with the step that failed. */
TEST(a_32_bit_program_reads_and_runs_a_batch)
{
	NEED("root");
	EXPECT_EQ(0, system("msr32"));
}

TEST_HARNESS_MAIN
