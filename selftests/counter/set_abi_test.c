// SPDX-License-Identifier: GPL-2.0
// rig: 6.1/zen2 6.12/zen5,none 7.3/zen5
/* The requests of counter sets: bad arguments, limits, and who may count what. */
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "lib/perf.h"
#include "lib/sets.h"
#include "lib/test.h"

static const struct pmcx_event faults = {
	PERF_TYPE_SOFTWARE, PMCX_EXCLUDE_KERNEL, PERF_COUNT_SW_PAGE_FAULTS
};

static int ask(int fd, unsigned int cmd, void *request)
{
	const int ret = ioctl(fd, cmd, request);

	return ret < 0 ? -errno : ret;
}

FIXTURE(abi) {
	int dev;
	struct pmcx_set_open open;
};

FIXTURE_SETUP(abi)
{
	NEED("root");
	self->dev = open(PMCX_DEVICE, O_RDWR);
	ASSERT_LE(0, self->dev);
	self->open = (struct pmcx_set_open){
		.header.size = sizeof(self->open),
		.events = (uintptr_t)&faults,
		.nr_events = 1,
	};
}

FIXTURE_TEARDOWN(abi)
{
}

/* What PMCX_SET_OPEN answers to the fixture's request, with one field changed. */
#define open_with(field, value) ({			\
	struct pmcx_set_open changed = self->open;	\
							\
	changed.field = (value);			\
	ask(self->dev, PMCX_SET_OPEN, &changed);	\
})

TEST_F(abi, a_set_is_a_descriptor_of_its_own)
{
	const int set = ask(self->dev, PMCX_SET_OPEN, &self->open);
	struct pmcx_info info = { .header.size = sizeof(info) };

	ASSERT_LE(0, set);
	EXPECT_EQ(FD_CLOEXEC, fcntl(set, F_GETFD));
	EXPECT_EQ(-ENOTTY, ask(set, PMCX_INFO, &info));
	EXPECT_EQ(-ENOTTY, ask(self->dev, PMCX_SET_START, NULL));
	EXPECT_EQ(-ENOTTY, ask(self->dev, PMCX_IO(0xff), NULL));
	close(self->dev);
	EXPECT_EQ(0, ask(set, PMCX_SET_STOP, NULL));
}

TEST_F(abi, a_longer_request_is_good_if_its_new_fields_are_zero)
{
	struct {
		struct pmcx_set_open known;
		uint64_t newer;
	} request = { self->open };

	request.known.header.size = sizeof(request);
	EXPECT_LE(0, ask(self->dev, PMCX_SET_OPEN, &request));
	request.newer = 1;
	EXPECT_EQ(-E2BIG, ask(self->dev, PMCX_SET_OPEN, &request));
	EXPECT_EQ(-EINVAL, open_with(header.size, sizeof(self->open) - 8));
}

TEST_F(abi, bad_requests_are_refused_and_leave_no_set)
{
	const struct pmcx_event unknown_filter = { .exclude = 1U << 31 };
	const unsigned int sets = device_info().sets;

	EXPECT_EQ(-EINVAL, open_with(header.flags, 1U << 31));
	EXPECT_EQ(-EINVAL, open_with(header.flags, PMCX_SET_ON_EXEC));
	EXPECT_EQ(-EINVAL, open_with(header.flags, PMCX_SET_POOL_ONLY | PMCX_SET_NO_POOL));
	EXPECT_EQ(-EINVAL, open_with(reserved, 1));
	EXPECT_EQ(-EINVAL, open_with(cpus.reserved, 1));
	EXPECT_EQ(-EINVAL, open_with(scope, PMCX_SCOPE_CGROUP + 1));
	EXPECT_EQ(-EINVAL, open_with(target, 1));
	EXPECT_EQ(-EINVAL, open_with(nr_events, 0));
	EXPECT_EQ(-EINVAL, open_with(events, (uintptr_t)&unknown_filter));
	EXPECT_EQ(-EFAULT, open_with(events, 8));
	EXPECT_EQ(-EFAULT, ask(self->dev, PMCX_SET_OPEN, NULL));

	self->open.scope = PMCX_SCOPE_PROCESS;
	EXPECT_EQ(-ESRCH, open_with(target, INT32_MAX));
	EXPECT_EQ(-ESRCH, open_with(target, -1));
	EXPECT_EQ(sets, device_info().sets);
}

TEST_F(abi, a_set_has_at_most_64_events)
{
	struct pmcx_event events[PMCX_MAX_EVENTS + 1];
	struct pmcx_count counts[PMCX_MAX_EVENTS];
	struct pmcx_set *set;

	for (int i = 0; i <= PMCX_MAX_EVENTS; i++)
		events[i] = faults;
	set = open_set(NULL, .events = events, .nr_events = PMCX_MAX_EVENTS);
	ASSERT_NE(NULL, set);
	*(volatile char *)mmap(NULL, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
	ASSERT_EQ(0, pmcx_set_read(set, counts));
	EXPECT_TRUE(counts[0].value && counts[0].value == counts[PMCX_MAX_EVENTS - 1].value);

	EXPECT_EQ(NULL, open_set(NULL, .events = events, .nr_events = PMCX_MAX_EVENTS + 1));
	EXPECT_STREQ("too many events: past the limit of 64", pmcx_error());
}

TEST_F(abi, too_little_room_says_how_much_is_needed)
{
	struct pmcx_set_rows rows = { .header.size = sizeof(rows) };
	struct pmcx_set_read read = { .header.size = sizeof(read) };
	const int set = open_with(scope, PMCX_SCOPE_CPUS);

	ASSERT_EQ(-ENOSPC, ask(set, PMCX_SET_ROWS, &rows));
	EXPECT_EQ(1 + sysconf(_SC_NPROCESSORS_ONLN), rows.nr_rows);
	EXPECT_EQ(-EFAULT, ask(set, PMCX_SET_ROWS, &rows));
	EXPECT_EQ(-EFAULT, ask(set, PMCX_SET_READ, &read));
}

TEST_F(abi, only_events_that_count_are_accepted)
{
	struct pmcx_event events[] = { faults, { PERF_TYPE_BREAKPOINT } };
	const uint32_t types[] = { PERF_TYPE_BREAKPOINT, PERF_TYPE_TRACEPOINT, 100000 };
	const char *kprobe = pmu_attribute("kprobe/type");

	for (int i = 0; i < 3; i++) {
		events[1].type = types[i];
		EXPECT_EQ(NULL, open_set(NULL, .events = events, .nr_events = 2));
		EXPECT_EQ(PMCX_REASON_BAD_EVENT, last_reason());
		EXPECT_EQ(1, pmcx_last_refusal()->index);
	}

	if (!kprobe)
		return;
	events[1] = (struct pmcx_event){ strtoul(kprobe, NULL, 10), .config1 = (uintptr_t)"kfree" };
	EXPECT_EQ(NULL, open_set(NULL, .events = events, .nr_events = 2, .scope = PMCX_SCOPE_CPUS));
	EXPECT_EQ(PMCX_REASON_BAD_EVENT, last_reason());
}

TEST_F(abi, bits_that_the_pmu_lacks_are_named)
{
	NEED("pmu");
	EXPECT_EQ(NULL, open_set("r40000000000000c0"));
	EXPECT_EQ(PMCX_REASON_BAD_EVENT, last_reason());
	EXPECT_EQ(1ULL << 62, pmcx_last_refusal()->detail);
	EXPECT_NE(NULL, open_set("r15100c0"));
}

TEST_F(abi, without_a_pmu_that_is_the_reason)
{
	NEED("!pmu");
	EXPECT_FALSE(device_info().features & PMCX_FEATURE_PMU);
	EXPECT_EQ(NULL, pmcx_count("instructions"));
	EXPECT_EQ(ENODEV, errno);
	EXPECT_EQ(PMCX_REASON_NO_PMU, last_reason());
}

/* On PREEMPT_RT, perf waits for RCU whenever it frees a counter. */
TEST_F_TIMEOUT(abi, a_plain_user_has_a_quota, 120)
{
	const struct rlimit many = { 2048, 2048 };
	int last = -1, fd, nr = 0;

	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &many) ?: become_user(0));
	self->dev = open(PMCX_DEVICE, O_RDWR);
	for (; (fd = ask(self->dev, PMCX_SET_OPEN, &self->open)) >= 0; nr++)
		last = fd;
	EXPECT_EQ(-EDQUOT, fd);
	EXPECT_EQ(nr, self->open.header.refusal.detail);

	close(last);
	EXPECT_LE(0, ask(self->dev, PMCX_SET_OPEN, &self->open));
}

FIXTURE(rights) {
	int root_dev;
};

FIXTURE_VARIANT(rights) {
	uint64_t caps;
	bool may;
};

FIXTURE_VARIANT_ADD(rights, plain_user) { 0, false };
FIXTURE_VARIANT_ADD(rights, perfmon) { CAP(PERFMON), true };
FIXTURE_VARIANT_ADD(rights, rawio) { CAP(SYS_RAWIO), false };

FIXTURE_SETUP(rights)
{
	NEED("root");
	self->root_dev = open(PMCX_DEVICE, O_RDONLY);
	ASSERT_EQ(0, become_user(variant->caps) ?: prctl(PR_SET_DUMPABLE, 1));
}

FIXTURE_TEARDOWN(rights)
{
}

#define EXPECT_ONLY_IF(may, right, set) do {				\
	EXPECT_EQ(may, !!(set));					\
	if (!(may)) {							\
		EXPECT_EQ(PMCX_REASON_NO_PRIVILEGE, last_reason());	\
		EXPECT_EQ(right, pmcx_last_refusal()->detail);		\
	}								\
} while (0)

TEST_F(rights, anyone_counts_own_tasks_in_user_mode)
{
	const struct looper child = fork_looper(1000, -1);
	struct pmcx_set *set = open_set("page-faults:u,task-clock,context-switches");

	ASSERT_NE(NULL, set);
	EXPECT_EQ(variant->may, pmcx_set_is_pooled(set));
	EXPECT_NE(NULL, open_set("page-faults:u", .scope = PMCX_SCOPE_PROCESS));
	EXPECT_NE(NULL, open_set("page-faults:u", .scope = PMCX_SCOPE_PROCESS,
				 .target = child.pid));
}

TEST_F(rights, the_kernel_and_others_need_perfmon)
{
	const int top = open("/sys/fs/cgroup", O_RDONLY);
	const bool may = variant->may;

	EXPECT_ONLY_IF(may, PMCX_RIGHT_KERNEL, open_set("page-faults:k"));
	EXPECT_ONLY_IF(may, PMCX_RIGHT_SYSTEM,
		       open_set("page-faults:u", .flags = PMCX_SET_POOL_ONLY));
	EXPECT_ONLY_IF(may, PMCX_RIGHT_SYSTEM, open_set("page-faults:u", .scope = PMCX_SCOPE_CPUS));
	EXPECT_ONLY_IF(may, PMCX_RIGHT_SYSTEM,
		       open_set("page-faults:u", .scope = PMCX_SCOPE_PROCESS, .target = 1));
	if (has("cgroup2"))
		EXPECT_ONLY_IF(may, PMCX_RIGHT_SYSTEM,
			       open_set("page-faults:u", .scope = PMCX_SCOPE_CGROUP,
					.target = top));
}

TEST_F(rights, a_child_that_is_not_dumpable_is_someone_else)
{
	struct looper child;

	ASSERT_EQ(0, prctl(PR_SET_DUMPABLE, 0));
	child = fork_looper(1000, -1);
	EXPECT_ONLY_IF(variant->may, PMCX_RIGHT_SYSTEM,
		       open_set("page-faults:u", .scope = PMCX_SCOPE_PROCESS, .target = child.pid));
}

TEST_F(rights, they_are_the_openers)
{
	const struct pmcx_set_options cpus = {
		sizeof(cpus), &faults, 1, .scope = PMCX_SCOPE_CPUS
	};

	EXPECT_NE(NULL, pmcx_set_open(self->root_dev, &cpus));
}

TEST_HARNESS_MAIN
