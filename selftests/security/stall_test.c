// SPDX-License-Identifier: GPL-2.0
// rig: 6.1/zen2 7.3/zen5
/* A caller can hold up the copy of its request for as long as it likes. */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "lib/msr.h"
#include "lib/sets.h"
#include "lib/test.h"

#define PAGE	4096

/* @events is missing from memory until resume(). The opener leaves its @reason. */
struct opening {
	int dev, faults, reason;
	struct pmcx_event *events;
	pid_t target;
	pthread_t opener;
};

FIXTURE(stalled) {
	struct opening opening;
};

FIXTURE_SETUP(stalled)
{
	struct uffdio_register missing = { .range.len = PAGE, UFFDIO_REGISTER_MODE_MISSING };
	struct opening *it = &self->opening;

	NEED("root userfaultfd");
	it->dev = pmcx_open(O_RDWR);
	it->events = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	it->faults = (int)syscall(SYS_userfaultfd, 0);
	missing.range.start = (uintptr_t)it->events;
	ASSERT_EQ(0, ioctl(it->faults, UFFDIO_API, &(struct uffdio_api){ UFFD_API }));
	ASSERT_EQ(0, ioctl(it->faults, UFFDIO_REGISTER, &missing));
}

FIXTURE_TEARDOWN(stalled)
{
}

static void *open_on_target(void *data)
{
	struct opening *it = data;
	const struct pmcx_set *set = SET(it->dev, NULL, .events = it->events, .nr_events = 1,
					 .scope = PMCX_SCOPE_PROCESS, .target = it->target);

	if (!set)
		it->reason = last_reason();
	return NULL;
}

/* Returns once the module has found @target, and waits for the events. */
static void stall(struct opening *it, pid_t target)
{
	struct uffd_msg fault;

	it->target = target;
	if (pthread_create(&it->opener, NULL, open_on_target, it) ||
	    read(it->faults, &fault, sizeof(fault)) < 0)
		abort();
}

/* Returns why the set was refused, if it was. */
static int resume(struct opening *it)
{
	static const struct pmcx_event page[PAGE / sizeof(*it->events) + 1] = {
		{ PERF_TYPE_SOFTWARE, PMCX_EXCLUDE_KERNEL, PERF_COUNT_SW_PAGE_FAULTS },
	};
	struct uffdio_copy copy = { (uintptr_t)it->events, (uintptr_t)page, PAGE };

	if (ioctl(it->faults, UFFDIO_COPY, &copy) || pthread_join(it->opener, NULL))
		abort();
	return it->reason;
}

static void *stall_and_leave(void *it)
{
	const pid_t child = fork_looper(1000, -1).pid;

	stall(it, child);
	kill_and_wait(child);
	return NULL;
}

TEST_F(stalled, its_target_and_the_parent_of_that_may_both_be_gone)
{
	pthread_t parent;

	ASSERT_EQ(0, pthread_create(&parent, NULL, stall_and_leave, &self->opening));
	ASSERT_EQ(0, pthread_join(parent, NULL));
	/* For RCU to free the parent. */
	sleep(1);
	EXPECT_EQ(PMCX_REASON_NO_PROCESS, resume(&self->opening));
}

TEST_F(stalled, it_keeps_nobody_waiting_and_misses_no_loss_of_rights)
{
	struct pmcx_narrow nothing = { .header.size = sizeof(nothing) };

	stall(&self->opening, getppid());
	ASSERT_EQ(0, ioctl(self->opening.dev, PMCX_NARROW, &nothing));
	EXPECT_NE(NULL, SET(self->opening.dev, "page-faults:u"));
	EXPECT_EQ(PMCX_REASON_NO_PRIVILEGE, resume(&self->opening));
}

TEST_HARNESS_MAIN
