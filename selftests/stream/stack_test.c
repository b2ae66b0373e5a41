// SPDX-License-Identifier: GPL-2.0
// rig: 6.1/zen2 6.12/zen5 7.3/zen5
/* The extensions of a sample: its call stack, its period and its task. */
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>

#include "lib/hot.h"
#include "lib/streams.h"
#include "lib/test.h"

#define CALLER(n)	(0x10000ULL + (n))
#define KERNEL_TEXT	0xffffffff81000000ULL

struct frame {
	const struct frame *caller;
	uint64_t address;
};

FIXTURE(stack) {
	int dev;
	struct frame frames[PMCX_MAX_FRAMES];
};

FIXTURE_SETUP(stack)
{
	NEED("pmu");
	self->dev = pmcx_open(O_RDONLY);
	for (size_t i = 0; i < PMCX_MAX_FRAMES; i++)
		self->frames[i] = (struct frame){ &self->frames[i + 1], CALLER(i) };
}

FIXTURE_TEARDOWN(stack)
{
}

/* Samples a loop whose frame pointer is @fp. It must have the first so many @callers. */
static void expect_stack(struct __test_metadata *_metadata, int dev, uintptr_t fp,
			 unsigned int callers, enum pmcx_stack_end end)
{
	struct pmcx_stream *stream = SAMPLER(dev, "instructions:u", .flags = PMCX_SAMPLE_STACK,
					     .rings.size = 1 << 14);
	const struct pmcx_sample *sample;
	unsigned int found = 0;

	ASSERT_OPENED(stream);
	hot_with_frame(ROUNDS(3), fp);
	ASSERT_EQ(0, pmcx_stream_stop(stream));
	while ((sample = pmcx_stream_next_sample(stream))) {
		const struct pmcx_stack *stack = pmcx_sample_stack(sample);

		if (!in_hot_with_frame(sample->ip))
			continue;
		found++;
		ASSERT_NE(NULL, stack);
		ASSERT_EQ(0, stack->nr_kernel);
		ASSERT_EQ(1 + callers, stack->nr_user)
			TH_LOG("the frame pointer was %#lx", fp);
		EXPECT_EQ(end, stack->user_end);
		EXPECT_EQ(sample->ip, stack->frames[0]);
		for (unsigned int i = 0; i < callers; i++)
			ASSERT_EQ(CALLER(i), stack->frames[1 + i]);
	}
	EXPECT_LE(2U, found);
	pmcx_stream_close(stream);
}

#define EXPECT_STACK(fp, callers, end) \
	expect_stack(_metadata, self->dev, (uintptr_t)(fp), callers, end)

TEST_F(stack, is_whole_up_to_the_limit_and_says_so_past_it)
{
	self->frames[PMCX_MAX_FRAMES - 1].caller = NULL;
	EXPECT_STACK(self->frames, PMCX_MAX_FRAMES - 1, PMCX_STACK_TOO_DEEP);
	self->frames[PMCX_MAX_FRAMES - 2].caller = NULL;
	EXPECT_STACK(self->frames, PMCX_MAX_FRAMES - 1, PMCX_STACK_WHOLE);
	self->frames[2].caller = NULL;
	EXPECT_STACK(self->frames, 3, PMCX_STACK_WHOLE);
	EXPECT_STACK(NULL, 0, PMCX_STACK_WHOLE);
}

TEST_F(stack, breaks_where_its_frames_lead_nowhere)
{
	char *pages = mmap(NULL, 3 * 4096UL, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const uintptr_t base = (uintptr_t)pages;
	const uintptr_t wrong[] = {
		1, base + 1, base + 4096 - 8, base + 4096, base + 2 * 4096UL, (1UL << 47) - 8,
		1UL << 62, KERNEL_TEXT, 0xffffffffff600000, -8UL,
	};
	unsigned char resident;

	ASSERT_EQ(0, *(volatile char *)pages);
	ASSERT_EQ(0, mprotect(pages + 4096, 4096, PROT_NONE));
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++) {
		EXPECT_STACK(wrong[i], 0, PMCX_STACK_BROKEN);
		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		self->frames[1].caller = (const void *)wrong[i];
		EXPECT_STACK(self->frames, 2, PMCX_STACK_BROKEN);
	}
	/* A sample brings no page in. */
	ASSERT_EQ(0, mincore(pages + 2 * 4096UL, 4096, &resident));
	EXPECT_EQ(0, resident);
}

TEST_F(stack, cannot_be_made_to_show_a_kernel_address_or_to_loop)
{
	self->frames[3].address = KERNEL_TEXT;
	EXPECT_STACK(self->frames, 3, PMCX_STACK_BROKEN);
	self->frames[2].caller = &self->frames[2];
	EXPECT_STACK(self->frames, 2, PMCX_STACK_BROKEN);
}

/* Counts the samples in the kernel, and those of them whose stacks lead out of it. */
static void count_whole(struct __test_metadata *_metadata, struct pmcx_stream *stream,
			unsigned int *in_kernel, unsigned int *whole)
{
	const struct pmcx_sample *sample;

	ASSERT_EQ(0, pmcx_stream_stop(stream));
	while ((sample = pmcx_stream_next_sample(stream))) {
		const struct pmcx_stack *stack = pmcx_sample_stack(sample);

		ASSERT_EQ(sample->mode == PMCX_MODE_KERNEL, stack->nr_kernel > 0);
		if (!stack->nr_kernel)
			continue;
		++*in_kernel;
		*whole += stack->kernel_end == PMCX_STACK_WHOLE && stack->nr_user;
		EXPECT_EQ(sample->ip, stack->frames[0]);
		EXPECT_TRUE(stack->nr_kernel < 2 || stack->frames[1] != stack->frames[0]);
		for (unsigned int i = 0; i < stack->nr_kernel + stack->nr_user; i++)
			ASSERT_EQ(i < stack->nr_kernel, stack->frames[i] >> 63);
	}
}

TEST_F(stack, leads_through_the_kernel_to_user_mode)
{
	struct pmcx_stream *stream;
	unsigned int in_kernel = 0, whole = 0;

	NEED("root");
	stream = SAMPLER(self->dev, "instructions:k", .flags = PMCX_SAMPLE_STACK);
	ASSERT_OPENED(stream);
	for (int i = 0; i < 5000; i++)
		getppid();
	count_whole(_metadata, stream, &in_kernel, &whole);
	EXPECT_LT(10U, in_kernel);
	/* The first and last steps of an entry cannot be unwound. */
	EXPECT_LT(in_kernel * 3 / 4, whole);
}

TEST_F(stack, of_a_software_event_starts_where_that_happened)
{
	struct pmcx_stream *stream;
	unsigned int in_kernel = 0, whole = 0;

	NEED("root");
	stream = SAMPLER(self->dev, "context-switches", .period = 1, .flags = PMCX_SAMPLE_STACK);
	ASSERT_OPENED(stream);
	for (int i = 0; i < 5; i++)
		usleep(1000);
	count_whole(_metadata, stream, &in_kernel, &whole);
	EXPECT_LE(5U, in_kernel);
	EXPECT_EQ(in_kernel, whole);
}

TEST_F(stack, fits_the_smallest_ring_wherever_its_head_is)
{
	struct pmcx_stream *stream;
	struct harvest sum = {};

	NEED("root");
	self->frames[PMCX_MAX_FRAMES - 1].caller = NULL;
	stream = SAMPLER(self->dev, "instructions", .period = 4 * PERIOD, .rings.size = 1,
			 .flags = PMCX_SAMPLE_STACK | PMCX_SAMPLE_TASK);
	ASSERT_OPENED(stream);
	for (int i = 0; i < 30; i++) {
		hot_with_frame(ROUNDS(2), (uintptr_t)self->frames);
		ASSERT_EQ(0, harvest(stream, &sum));
	}
	ASSERT_EQ(0, harvest_all(stream, &sum));
	EXPECT_LE(15U, sum.samples);
	EXPECT_EQ(0U, sum.lost[PMCX_LOST_RING_FULL]);
}

TEST(a_stack_that_was_written_over_is_refused)
{
	struct {
		uint64_t head[sizeof(struct pmcx_sample) / 8];
		uint16_t counts[4];
		uint64_t frame;
		struct pmcx_extension tag;
	} record = { .counts = { 0, 1 }, .tag = { PMCX_EXTENSION_STACK, 16 } };
	const struct pmcx_record header = { PMCX_RECORD_SAMPLE, sizeof(record) };

	memcpy(&record, &header, sizeof(header));
	EXPECT_EQ((void *)record.counts, pmcx_sample_stack((void *)&record));
	record.counts[0] = 1;
	EXPECT_EQ(NULL, pmcx_sample_stack((void *)&record));
	EXPECT_EQ(EBADMSG, errno);
	record.tag.type = PMCX_EXTENSION_TASK;
	EXPECT_EQ(NULL, pmcx_sample_stack((void *)&record));
	EXPECT_EQ(0, errno);
}

/* The rig retires an instruction in a nanosecond, so the period settles at 50,000. */
TEST(a_frequency_is_reached_and_the_periods_add_up)
{
	struct harvest early = {}, sum = {};
	struct pmcx_stream *stream;

	NEED("pmu icount");
	stream = SAMPLER(pmcx_open(O_RDONLY), "instructions:u", .frequency = 20000);
	ASSERT_OPENED(stream);
	EXPECT_NE(NULL, strstr(stream_fdinfo(stream), "pmcx-frequency:\t20000\n"));
	hot_first(ROUNDS(200));
	ASSERT_EQ(0, harvest(stream, &early));
	hot_first(ROUNDS(200));
	ASSERT_EQ(0, harvest_all(stream, &sum));
	EXPECT_LE(180U, sum.samples);
	EXPECT_GE(has("faults") ? 300U : 230U, sum.samples);
	EXPECT_LE(sum.totals.count.value / 100 * 97, early.periods + sum.periods);
	EXPECT_GE(sum.totals.count.value / 100 * 103, early.periods + sum.periods);
}

TEST(a_sample_names_its_task)
{
	static const char name[16] = "a name";
	const struct pmcx_sample *sample;
	const struct pmcx_task *task;
	struct pmcx_stream *stream;
	unsigned int found = 0;
	uint64_t forked;
	pid_t child;

	NEED("pmu");
	ASSERT_EQ(0, become_user(0));
	stream = SAMPLER(pmcx_open(O_RDONLY), "instructions:u", .scope = PMCX_SCOPE_PROCESS,
			 .flags = PMCX_SAMPLE_TASK);
	ASSERT_OPENED(stream);
	forked = clock_ns(CLOCK_MONOTONIC);
	child = fork();
	if (!child)
		_exit(prctl(PR_SET_NAME, name) || work_on(0, 3));
	wait(NULL);

	ASSERT_EQ(0, pmcx_stream_stop(stream));
	while ((sample = pmcx_stream_next_sample(stream))) {
		if (!in_hot_first(sample->ip))
			continue;
		found++;
		ASSERT_EQ((int)sizeof(*task),
			  pmcx_sample_extension(sample, PMCX_EXTENSION_TASK, (void *)&task));
		EXPECT_EQ(0, memcmp(task->name, name, sizeof(name)));
		EXPECT_EQ(getpid(), (pid_t)task->parent);
		EXPECT_EQ(child, (pid_t)task->inner_pid);
		EXPECT_EQ(geteuid(), task->uid);
		EXPECT_TRUE(forked < task->start_time && task->start_time < sample->time);
	}
	EXPECT_LE(2U, found);
}

TEST(maps_wake_only_the_reader_who_asks)
{
	NEED("pmu");
	for (int wake = 0; wake < 2; wake++) {
		struct pmcx_stream *stream = SAMPLER(pmcx_open(O_RDONLY), "instructions:u",
						     .flags = PMCX_SAMPLE_MAPS |
							      wake * PMCX_SAMPLE_WAKE_ON_MAPS);
		struct pollfd ready = { .events = POLLIN };

		ASSERT_OPENED(stream);
		ready.fd = pmcx_stream_fd(stream);
		hot_first(ROUNDS(2));
		EXPECT_EQ(wake, poll(&ready, 1, wake ? 10000 : 50));
		pmcx_stream_close(stream);
	}
}

/* A context switch whose stack has @caller. */
static void nap_under(uint64_t caller)
{
	static const struct timespec time = { .tv_nsec = 100000 };
	const struct frame frame = { NULL, caller };
	long number = SYS_nanosleep;

	asm volatile("xchg %%rbp, %%rdx; syscall; xchg %%rbp, %%rdx"
		     : "+a"(number) : "D"(&time), "S"(0L), "d"(&frame) : "rcx", "r11", "memory");
}

struct ids {
	uint32_t newest;
	uint32_t greatest_age;
};

static int note_id(const struct pmcx_record *record, void *data)
{
	const struct pmcx_sample *sample = (const void *)record;
	struct ids *ids = data;

	if (record->type != PMCX_RECORD_SAMPLE || !sample->space)
		return 0;
	if (sample->space > ids->newest)
		ids->newest = sample->space;
	if (ids->newest - sample->space > ids->greatest_age)
		ids->greatest_age = ids->newest - sample->space;
	return 0;
}

/* With more maps than the ring holds, each new caller needs a space. The child needs none. */
TEST(an_old_space_is_not_named_again)
{
	const int program = open("/proc/self/exe", O_RDONLY);
	struct pmcx_stream *stream;
	struct ids ids = {};
	int gate[2];
	char byte;

	NEED("perfmonv2 icount !faults");
	ASSERT_EQ(0, pin_to_cpu(0) ?: pipe(gate));
	stream = SAMPLER(pmcx_open(O_RDONLY), "context-switches", .period = 1, .rings.size = 8192,
			 .scope = PMCX_SCOPE_PROCESS,
			 .flags = PMCX_SAMPLE_MAPS | PMCX_SAMPLE_STACK);
	ASSERT_OPENED(stream);
	if (!fork())
		_exit(close(gate[1]) || read(gate[0], &byte, 1) || usleep(1000));
	for (int i = 0; i < 64; i++)
		ASSERT_NE(MAP_FAILED, mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE, program, 0));

	for (uint64_t i = 0; ids.newest < PMCX_LIVE_SPACES + 10; i++) {
		ASSERT_GT(2UL * PMCX_LIVE_SPACES, i);
		nap_under(CALLER(i << 12));
		ASSERT_EQ(0, pmcx_stream_each(stream, note_id, &ids));
	}
	close(gate[1]);
	wait(NULL);
	ASSERT_EQ(0, pmcx_stream_stop(stream) ?: pmcx_stream_each(stream, note_id, &ids));
	EXPECT_GT((uint32_t)PMCX_LIVE_SPACES, ids.greatest_age);
}

TEST_HARNESS_MAIN
