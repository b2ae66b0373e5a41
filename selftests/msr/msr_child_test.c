// SPDX-License-Identifier: GPL-2.0
// rig: 6.1/zen2 6.12/zen5 7.3/zen5
/* Children of a descriptor, as pmcx_open() makes them in a job. */
#include <sys/ioctl.h>
#include <sys/resource.h>

#include "lib/test.h"
#include "lib/msr.h"
#include "lib/streams.h"

SCENE(job, "amd pmu model");

static const struct pmcx_cpus second_cpu = { { 1 << 1 } };

static int open_in(int job, int flags)
{
	char number[16];
	int dev;

	sprintf(number, "%d", job);
	setenv("PMCX_FD", number, 1);
	dev = pmcx_open(flags);
	unsetenv("PMCX_FD");
	return dev;
}

static int open_borrower(int job)
{
	struct pmcx_header header = { sizeof(header), PMCX_CHILD_BORROW };

	return ioctl(job, PMCX_CHILD_OPEN, &header);
}

TEST_F(job, each_opener_has_its_own_holds_and_lease)
{
	const int first = open_in(self->dev, O_RDWR), second = open_in(self->dev, O_RDWR);

	ASSERT_DONE(pmcx_msr_write(first, 1, PSTATE_CTL, 1, 7, 0));
	ASSERT_DONE(pmcx_msr_write(second, 0, PSTATE_CTL, 2, 7, 0));
	EXPECT_DENIED(HELD, pmcx_msr_write(second, 1, PSTATE_CTL, 2, 7, 0));
	EXPECT_DENIED(HELD, pmcx_msr_write(self->dev, 1, PSTATE_CTL, 2, 7, 0));
	ASSERT_MADE(pmcx_pmc_open(first, NULL));
	EXPECT_NOT_MADE(HELD, pmcx_pmc_open(second, NULL));

	close(second);
	EXPECT_EQ(0U, peek(0, PSTATE_CTL));
	EXPECT_EQ(1U, peek(1, PSTATE_CTL));
	close(first);
	EXPECT_EQ(0U, peek(1, PSTATE_CTL));
	EXPECT_EQ(0, count_holds(self->dev));
}

TEST_F(job, read_only_and_narrowing_are_for_one_opener_and_its_children)
{
	const int reader = open_in(self->dev, O_RDONLY), narrow = open_in(self->dev, O_RDWR);
	const int other = open_in(self->dev, O_RDWR);
	uint64_t value;

	EXPECT_DENIED(READ_ONLY, pmcx_msr_write(reader, 1, PSTATE_CTL, 1, 7, 0));
	EXPECT_MESSAGE("PSTATE_CTL: the descriptor is read-only");
	EXPECT_DENIED(READ_ONLY, pmcx_msr_write(open_in(reader, O_RDWR), 1, PSTATE_CTL, 1, 7, 0));

	ASSERT_DONE(pmcx_narrow(narrow, RULES({ TSC, PMCX_EVERYONE }), &second_cpu, 0));
	EXPECT_DENIED(NARROWED, pmcx_msr_read(narrow, 1, HWCR, &value));
	EXPECT_DENIED(NARROWED, pmcx_msr_read(open_in(narrow, O_RDWR), 1, HWCR, &value));
	EXPECT_DENIED(NARROWED, pmcx_msr_read(open_in(narrow, O_RDWR), 0, TSC, &value));
	EXPECT_MESSAGE("outside the CPUs");
	ASSERT_DONE(pmcx_msr_read(other, 0, HWCR, &value));
	ASSERT_DONE(pmcx_msr_read(self->dev, 0, HWCR, &value));
}

TEST_F(job, what_a_parent_gives_up_stops_in_all_its_descendants)
{
	const int grandchild = open_in(open_in(self->dev, O_RDWR), O_RDWR);
	struct pmcx_batch *reads = pmcx_batch_open(grandchild, OPS({ HWCR, 1 }), 0);
	struct pmcx_info info;
	uint64_t value;

	ASSERT_MADE(reads);
	ASSERT_DONE(pmcx_narrow(grandchild, RULES({ PSTATE_CTL, PMCX_EVERYONE, 6 },
						  { HWCR, PMCX_EVERYONE }), NULL, 3));
	ASSERT_DONE(pmcx_msr_write(grandchild, 0, PSTATE_CTL, 2, 2, 0));
	ASSERT_DONE(pmcx_msr_write(grandchild, 1, PSTATE_CTL, 2, 2, 0));

	ASSERT_DONE(pmcx_narrow(self->dev, RULES({ PSTATE_CTL, PMCX_EVERYONE, 3 }), &second_cpu,
				PMCX_RIGHT_KERNEL));
	EXPECT_EQ(0U, peek(0, PSTATE_CTL));
	EXPECT_EQ(2U, peek(1, PSTATE_CTL));
	EXPECT_DENIED(REVOKED, pmcx_batch_run(reads));
	ASSERT_DONE(pmcx_msr_query(grandchild, 1, PSTATE_CTL, 0, 0, &value));
	EXPECT_EQ(2U, value);
	ASSERT_DONE(pmcx_info(grandchild, &info));
	EXPECT_EQ(PMCX_RIGHT_KERNEL, info.rights);

	ASSERT_DONE(pmcx_narrow(self->dev, NULL, 0, NULL, 0));
	EXPECT_EQ(0U, peek(1, PSTATE_CTL));
	EXPECT_DENIED(REVOKED, pmcx_msr_release(grandchild, PMCX_RELEASE_ALL));
}

TEST_F(job, a_child_writes_over_its_parent_and_gives_the_value_back)
{
	const int child = open_in(self->dev, O_RDWR);

	ASSERT_DONE(pmcx_msr_write(self->dev, 1, PSTATE_CTL, 1, 7, 0));
	ASSERT_DONE(pmcx_msr_write(child, 1, PSTATE_CTL, 2, 7, 0));
	EXPECT_DENIED(HELD, pmcx_msr_write(self->dev, 1, PSTATE_CTL, 3, 7, 0));
	ASSERT_EQ(0, set_cpu_online(1, false) ?: set_cpu_online(1, true));
	EXPECT_EQ(2U, peek(1, PSTATE_CTL));
	ASSERT_DONE(pmcx_msr_release(child, PMCX_RELEASE_ALL));
	EXPECT_EQ(1U, peek(1, PSTATE_CTL));

	/* The other way round, the child's value lasts, and then the first one is back. */
	ASSERT_DONE(pmcx_msr_write(child, 1, PSTATE_CTL, 2, 7, 0));
	ASSERT_DONE(pmcx_msr_release(self->dev, PMCX_RELEASE_ALL));
	EXPECT_EQ(2U, peek(1, PSTATE_CTL));
	ASSERT_DONE(pmcx_msr_release(child, PMCX_RELEASE_ALL));
	EXPECT_EQ(0U, peek(1, PSTATE_CTL));
}

TEST_F(job, a_parents_lease_checks_its_childrens_reads_and_admits_only_borrowers)
{
	const int child = open_in(self->dev, O_RDWR), borrower = open_borrower(self->dev);
	const uint64_t old = peek(1, PERF_CTL(2));
	uint64_t value;

	ASSERT_DONE(pmcx_msr_write(self->dev, 1, PERF_CTL(2), 0xc0, ALL, 0));
	EXPECT_NOT_MADE(HELD, pmcx_pmc_open(child, NULL));
	ASSERT_DONE(pmcx_msr_write(borrower, 1, PERF_CTL(2), 0xc2, ALL, 0));
	EXPECT_DENIED(HELD, pmcx_msr_write(open_borrower(self->dev), 1, PERF_CTL(2), 1, ALL, 0));
	EXPECT_DENIED(HELD, pmcx_msr_write(self->dev, 1, PERF_CTL(2), 1, ALL, 0));
	ASSERT_DONE(pmcx_msr_release(borrower, PMCX_RELEASE_ALL));
	ASSERT_DONE(pmcx_msr_read(child, 1, PERF_CTL(2), &value));
	EXPECT_EQ(0xc0U, value);

	poke(1, PERF_CTL(2), 0x76);
	EXPECT_DENIED(CHANGED, pmcx_msr_read(child, 1, PERF_CTR(2), &value));
	poke(1, PERF_CTL(2), 0xc0);

	ASSERT_DONE(pmcx_msr_write(borrower, 1, PERF_CTL(2), 0xc2, ALL, 0));
	ASSERT_DONE(pmcx_msr_release(self->dev, PMCX_RELEASE_ALL));
	EXPECT_EQ(old, peek(1, PERF_CTL(2)));
	EXPECT_DENIED(REVOKED, pmcx_msr_release(borrower, PMCX_RELEASE_ALL));
}

TEST_F(job, a_parent_stays_open_as_long_as_its_child)
{
	const int child = open_in(self->dev, O_RDONLY);

	ASSERT_DONE(pmcx_msr_write(self->dev, 1, PSTATE_CTL, 1, 7, 0));
	close(self->dev);
	EXPECT_EQ(1U, peek(1, PSTATE_CTL));
	close(child);
	EXPECT_EQ(0U, peek(1, PSTATE_CTL));
}

TEST_F(job, descendants_are_limited_in_depth_and_number)
{
	const struct rlimit plenty = { 2 * PMCX_MAX_CHILDREN, 2 * PMCX_MAX_CHILDREN };
	int dev = self->dev;

	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &plenty));
	for (int i = 0; i < PMCX_MAX_DEPTH; i++)
		ASSERT_DONE(dev = open_in(dev, O_RDWR));
	EXPECT_DENIED(LIMIT, open_in(dev, O_RDWR));
	EXPECT_EQ((uint64_t)PMCX_MAX_DEPTH, pmcx_last_refusal()->detail);

	for (int i = PMCX_MAX_DEPTH; i < PMCX_MAX_CHILDREN; i++)
		ASSERT_LE(0, dev = open_borrower(self->dev));
	EXPECT_DENIED(LIMIT, open_in(dev, O_RDWR));
	EXPECT_EQ((uint64_t)PMCX_MAX_CHILDREN, pmcx_last_refusal()->detail);
	close(dev);
	ASSERT_DONE(open_in(self->dev, O_RDWR));
}

static uint64_t id_of(int dev)
{
	struct pmcx_info info;

	return pmcx_info(dev, &info) ? 0 : info.id;
}

static bool fdinfo_has(int fd, const char *lines)
{
	char text[512] = "";

	sprintf(text, "/proc/self/fdinfo/%d", fd);
	return read(open(text, O_RDONLY), text, sizeof(text) - 1) > 0 && strstr(text, lines);
}

TEST_F(job, a_child_may_have_fewer_rights_and_cpus)
{
	struct pmcx_child_open open = {
		.header.size = sizeof(open), .cpus = { (uintptr_t)&second_cpu, sizeof(second_cpu) },
		.without = PMCX_RIGHT_KERNEL,
	};
	const int child = ioctl(self->dev, PMCX_CHILD_OPEN, &open);
	char lines[128];

	ASSERT_DONE(pmcx_msr_write(child, 1, PSTATE_CTL, 1, 7, 0));
	EXPECT_DENIED(NARROWED, pmcx_msr_write(child, 0, PSTATE_CTL, 1, 7, 0));
	EXPECT_DENIED(NARROWED, load_rules(child, NULL, 0));
	ASSERT_DONE(pmcx_msr_write(self->dev, 0, PSTATE_CTL, 1, 7, 0));
	sprintf(lines, "pmcx-client:\t%lu\npmcx-parent:\t%lu\npmcx-rights:\t0x2\npmcx-cpus:\t1\n",
		id_of(child), id_of(self->dev));
	EXPECT_TRUE(fdinfo_has(child, lines));
}

TEST_F(job, an_id_tells_apart_two_holders_in_one_process)
{
	const int first = pmcx_open(O_RDWR), second = pmcx_open(O_RDWR);
	struct pmcx_hold_revoke revoke = { .header.size = sizeof(revoke), .id = id_of(second) };
	struct pmcx_hold holds[2];
	struct pmcx_hold_list list = {
		.header.size = sizeof(list), .holds = (uintptr_t)holds, .nr_holds = 2,
		.hold_size = sizeof(*holds),
	};

	ASSERT_DONE(pmcx_msr_write(first, 0, PSTATE_CTL, 1, 7, 0));
	ASSERT_DONE(pmcx_msr_write(second, 1, PSTATE_CTL, 2, 7, 0));
	ASSERT_EQ(0, ioctl(self->dev, PMCX_HOLD_LIST, &list));
	EXPECT_EQ(id_of(first), holds[0].id);
	EXPECT_EQ(id_of(second), holds[1].id);

	ASSERT_EQ(0, ioctl(self->dev, PMCX_HOLD_REVOKE, &revoke));
	EXPECT_EQ(1U, peek(0, PSTATE_CTL));
	EXPECT_EQ(0U, peek(1, PSTATE_CTL));
	EXPECT_EQ(ESRCH, ioctl(self->dev, PMCX_HOLD_REVOKE, &revoke) < 0 ? errno : 0);
}

TEST_F(job, a_batch_shows_what_it_is)
{
	struct pmcx_batch *batch = pmcx_batch_open(self->dev, OPS({ TSC, 0 }, { TSC, 2 }), 0);

	ASSERT_MADE(batch);
	EXPECT_TRUE(fdinfo_has(pmcx_batch_fd(batch), "pmcx-ops:\t2\npmcx-cpus:\t0,2\n"));
}

TEST_HARNESS_MAIN
