// SPDX-License-Identifier: GPL-2.0
// rig: 6.1/zen2 6.12/zen5,intel,hybrid,none 7.3/zen5
/* Samples: what they hold, whose they are, and that none goes missing unannounced. */
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>

#include "lib/hot.h"
#include "lib/sets.h"
#include "lib/streams.h"
#include "lib/test.h"

#define PMUS	"/sys/bus/event_source/devices/"

FIXTURE(sampler) {
	int dev;
	struct pmcx_stream *stream;
	struct harvest sum;
};

FIXTURE_SETUP(sampler)
{
	self->dev = pmcx_open(O_RDONLY);
	ASSERT_LE(0, self->dev);
}

FIXTURE_TEARDOWN(sampler)
{
	pmcx_stream_close(self->stream);
}

/* Ends the stream, and checks that its records explain its count. */
static void finish(struct __test_metadata *_metadata, struct pmcx_stream *stream,
		   struct harvest *sum, uint64_t period)
{
	ASSERT_EQ(0, harvest_all(stream, sum));
	EXPECT_EQ(sum->totals.written, sum->samples);
	EXPECT_EQ(sum->totals.lost, sum->lost[PMCX_LOST_RING_FULL] + sum->lost[PMCX_LOST_MISSED]);
	EXPECT_EQ(sum->totals.count.value / period, sum->samples + sum->totals.lost);
}

static void *check_fields(void *data)
{
	struct __test_metadata *_metadata = data;
	struct pmcx_stream *stream = pmcx_sample("instructions:u", PERIOD);
	const struct pmcx_sample *sample;
	uint64_t time = clock_ns(CLOCK_MONOTONIC), count = 0;

	ASSERT_OPENED(stream);
	ASSERT_EQ(0, work_on(1, 10));
	ASSERT_EQ(0, work_on(0, 10));
	ASSERT_EQ(0, pmcx_stream_stop(stream));

	for (; (sample = pmcx_stream_next_sample(stream)); count++) {
		EXPECT_EQ(sizeof(*sample), sample->record.size);
		EXPECT_EQ(count < 10, sample->record.cpu);
		EXPECT_EQ(getpid(), (pid_t)sample->pid);
		EXPECT_EQ(gettid(), (pid_t)sample->tid);
		EXPECT_EQ(PMCX_MODE_USER, sample->mode);
		EXPECT_TRUE(count % 10 == 9 || in_hot_first(sample->ip));
		EXPECT_LT(time, sample->time);
		time = sample->time;
	}
	EXPECT_EQ(20U, count);
	EXPECT_LT(time, clock_ns(CLOCK_MONOTONIC));
	return NULL;
}

TEST(a_sample_says_where_when_and_who)
{
	pthread_t thread;

	NEED("pmu model smp");
	ASSERT_EQ(0, become_user(0));
	ASSERT_EQ(0, pthread_create(&thread, NULL, check_fields, _metadata));
	pthread_join(thread, NULL);
}

TEST_F(sampler, there_is_one_sample_for_each_period)
{
	NEED("pmu model");
	self->stream = SAMPLER(self->dev, "instructions:u");
	ASSERT_OPENED(self->stream);
	hot_first(ROUNDS(75));
	hot_second(ROUNDS(25));
	finish(_metadata, self->stream, &self->sum, PERIOD);
	EXPECT_EQ(100U, self->sum.samples);
	EXPECT_EQ(75U, self->sum.hot);
	EXPECT_EQ(0U, self->sum.totals.count.status);
}

TEST_F(sampler, mispredictions_are_sampled_where_they_happen)
{
	NEED("pmu model");
	self->stream = SAMPLER(self->dev, "branch-misses:u", .period = 10000);
	ASSERT_OPENED(self->stream);
	hot_first(1000000);
	zigzag(2 * 20 * 10000ULL);
	finish(_metadata, self->stream, &self->sum, 10000);
	EXPECT_EQ(20U, self->sum.samples);
	EXPECT_EQ(0U, self->sum.hot);
}

TEST_F(sampler, a_kernel_event_has_kernel_addresses)
{
	NEED("pmu root");
	self->stream = SAMPLER(self->dev, "instructions:k");
	ASSERT_OPENED(self->stream);
	hot_first(ROUNDS(20));
	for (int i = 0; i < 10000; i++)
		getppid();
	finish(_metadata, self->stream, &self->sum, PERIOD);
	EXPECT_LT(10U, self->sum.by_mode[PMCX_MODE_KERNEL]);
	EXPECT_EQ(self->sum.by_mode[PMCX_MODE_KERNEL], self->sum.kernel_addresses);
	EXPECT_GT(3U, self->sum.hot);
}

TEST_F(sampler, a_guest_only_event_has_no_samples_of_the_host)
{
	NEED("pmu amd");
	self->stream = SAMPLER(self->dev, "instructions:uG");
	ASSERT_OPENED(self->stream);
	hot_first(ROUNDS(10));
	finish(_metadata, self->stream, &self->sum, PERIOD);
	EXPECT_EQ(0U, self->sum.samples);
}

TEST_F(sampler, a_clock_can_be_sampled_on_any_machine)
{
	const uint64_t start = clock_ns(CLOCK_MONOTONIC);

	self->stream = SAMPLER(self->dev, "cpu-clock", .period = 200000);
	ASSERT_OPENED(self->stream);
	while (!self->sum.hot && clock_ns(CLOCK_MONOTONIC) - start < 5000000000) {
		hot_first(1000000);
		ASSERT_EQ(0, harvest(self->stream, &self->sum));
	}
	finish(_metadata, self->stream, &self->sum, 200000);
	EXPECT_LT(0U, self->sum.hot);
}

TEST_F(sampler, without_a_pmu_the_refusal_says_so)
{
	NEED("!pmu");
	EXPECT_REFUSED(SAMPLER(self->dev, "cycles:u"), ENODEV, PMCX_REASON_NO_PMU);
}

TEST_F(sampler, a_slow_reader_is_told_what_it_lost)
{
	NEED("pmu model");
	self->stream = SAMPLER(self->dev, "instructions:u", .rings.size = 4096);
	ASSERT_OPENED(self->stream);
	hot_first(ROUNDS(130));
	ASSERT_EQ(0, harvest(self->stream, &self->sum));
	EXPECT_EQ(100U, self->sum.samples);

	hot_first(ROUNDS(130));
	finish(_metadata, self->stream, &self->sum, PERIOD);
	EXPECT_EQ(260U, self->sum.samples + self->sum.lost[PMCX_LOST_RING_FULL]);
	EXPECT_LT(195U, self->sum.samples);
	EXPECT_LT(55U, self->sum.lost[PMCX_LOST_RING_FULL]);
}

TEST_F(sampler, a_record_stays_whole_while_the_ring_overflows)
{
	const struct pmcx_sample *sample;
	struct pmcx_sample copy;

	NEED("pmu");
	self->stream = SAMPLER(self->dev, "instructions:u", .rings.size = 4096);
	ASSERT_OPENED(self->stream);
	hot_first(ROUNDS(2));
	sample = pmcx_stream_next_sample(self->stream);
	ASSERT_NE(NULL, sample);
	copy = *sample;
	hot_first(ROUNDS(220));
	EXPECT_EQ(0, memcmp(&copy, sample, sizeof(copy)));

	/* The round that was left half done does not hide the rest. */
	self->sum.samples = 1;
	finish(_metadata, self->stream, &self->sum, PERIOD);
}

TEST_F(sampler, throttling_is_in_the_stream)
{
	NEED("pmu icount");
	/* A full ring would drop throttle records too. */
	self->stream = SAMPLER(self->dev, "instructions:u", .period = 100, .rings.size = 1 << 20);
	ASSERT_OPENED(self->stream);
	hot_first(5000000);
	finish(_metadata, self->stream, &self->sum, 100);
	EXPECT_LT(0U, self->sum.throttles);
	EXPECT_EQ(self->sum.throttles, self->sum.totals.throttled);
}

TEST_F(sampler, periods_without_an_interrupt_count_as_lost)
{
	NEED("pmu");
	self->stream = SAMPLER(self->dev, "instructions:u", .period = 1);
	ASSERT_OPENED(self->stream);
	hot_first(100);
	finish(_metadata, self->stream, &self->sum, 1);
	EXPECT_LT(0U, self->sum.lost[PMCX_LOST_MISSED]);
}

static void *work_when_told(void *gate)
{
	pthread_barrier_wait(gate);
	hot_first(ROUNDS(10));
	return NULL;
}

TEST_F(sampler, a_process_includes_old_threads_and_new_children)
{
	pthread_barrier_t gate;
	pthread_t thread;

	NEED("pmu model smp");
	pthread_barrier_init(&gate, NULL, 2);
	ASSERT_EQ(0, pthread_create(&thread, NULL, work_when_told, &gate));
	self->stream = SAMPLER(self->dev, "instructions:u", .scope = PMCX_SCOPE_PROCESS);
	ASSERT_OPENED(self->stream);

	pthread_barrier_wait(&gate);
	pthread_join(thread, NULL);
	for (int cpu = 0; cpu < 4; cpu++) {
		if (!fork())
			_exit(work_on(cpu, 10));
		wait(NULL);
	}
	finish(_metadata, self->stream, &self->sum, PERIOD);
	EXPECT_LE(48U, self->sum.hot);
	EXPECT_GE(51U, self->sum.hot);
	for (int cpu = 0; cpu < 4; cpu++)
		EXPECT_LE(9U, self->sum.by_cpu[cpu]);
	EXPECT_EQ(0U, self->sum.totals.count.status);
}

TEST_F(sampler, a_thread_excludes_its_children)
{
	NEED("pmu");
	self->stream = SAMPLER(self->dev, "instructions:u");
	ASSERT_OPENED(self->stream);
	if (!fork())
		_exit(work_on(0, 10));
	wait(NULL);
	finish(_metadata, self->stream, &self->sum, PERIOD);
	EXPECT_EQ(0U, self->sum.hot);
}

TEST_F(sampler, a_command_is_sampled_from_exec_until_it_hangs_up)
{
	int gate[2], more;
	pid_t child;

	NEED("pmu !hybrid");
	ASSERT_EQ(0, pipe(gate));
	child = fork();
	if (!child) {
		if (read(gate[0], &more, 1) == 1 && !work_on(0, 5))
			execlp("loop", "loop", "10025000", NULL);
		_exit(1);
	}
	self->stream = SAMPLER(self->dev, "instructions:u", .scope = PMCX_SCOPE_PROCESS,
			       .target = child, .flags = PMCX_SAMPLE_ON_EXEC, .rings.size = 4096,
			       .rings.wakeup = 400);
	ASSERT_OPENED(self->stream);
	ASSERT_EQ(1, write(gate[1], "", 1));
	do {
		more = pmcx_stream_wait(self->stream, -1);
		ASSERT_EQ(0, harvest(self->stream, &self->sum));
	} while (more > 0);
	wait(NULL);

	EXPECT_EQ(0, more);
	finish(_metadata, self->stream, &self->sum, PERIOD);
	EXPECT_COUNT(10025000, self->sum.totals.count.value);
	EXPECT_EQ(0U, self->sum.hot);
	/* More than the ring holds: the reader was woken. */
	EXPECT_LT(110U, self->sum.samples);
}

TEST_F(sampler, the_target_may_be_a_pidfd)
{
	struct pmcx_sampler_options options = {
		.scope = PMCX_SCOPE_PROCESS,
		.flags = PMCX_SAMPLE_PIDFD,
	};
	int gate[2];
	pid_t child;
	char byte;

	NEED("pmu model");
	ASSERT_EQ(0, pipe(gate));
	child = fork();
	if (!child)
		_exit(close(gate[1]) || read(gate[0], &byte, 1) || work_on(0, 10));
	options.target = pidfd_of(child);
	self->stream = sampler_on(self->dev, "instructions:u", options);
	ASSERT_OPENED(self->stream);
	hot_first(ROUNDS(5));
	close(gate[1]);
	wait(NULL);
	finish(_metadata, self->stream, &self->sum, PERIOD);
	EXPECT_EQ(10U, self->sum.samples);

	EXPECT_REFUSED(sampler_on(self->dev, "instructions:u", options), ESRCH,
		       PMCX_REASON_NO_PROCESS);
	EXPECT_REFUSED(SAMPLER(self->dev, "instructions:u", .flags = PMCX_SAMPLE_PIDFD), EINVAL,
		       PMCX_REASON_NONE);
}

TEST_F(sampler, events_may_be_longer_and_options_shorter)
{
	struct {
		struct pmcx_event event;
		uint64_t newer;
	} events[2] = {};
	const struct pmcx_sampler_options options = {
		.size = offsetof(struct pmcx_sampler_options, scope),
		.events = &events[0].event,
		.nr_events = 2,
		.period = PERIOD,
		.scope = PMCX_SCOPE_CGROUP,	/* past the size, or it would be refused */
	};

	NEED("pmu model");
	ASSERT_EQ(1, pmcx_event_parse("branch-misses:u", 0, &events[0].event, 1));
	ASSERT_EQ(1, pmcx_event_parse("instructions:u", 0, &events[1].event, 1));
	EXPECT_REFUSED(pmcx_sampler_open_sized(self->dev, &options, 8), EINVAL, PMCX_REASON_NONE);
	events[1].newer = 1;
	EXPECT_REFUSED(pmcx_sampler_open_sized(self->dev, &options, sizeof(events[0])), E2BIG,
		       PMCX_REASON_NONE);

	events[1].newer = 0;
	self->stream = pmcx_sampler_open_sized(self->dev, &options, sizeof(events[0]));
	ASSERT_OPENED(self->stream);
	hot_first(ROUNDS(10));
	ASSERT_EQ(0, harvest_all(self->stream, &self->sum));
	EXPECT_EQ(10U, self->sum.samples);
}

TEST_F(sampler, totals_and_layout_fill_what_the_caller_has_and_no_more)
{
	struct pmcx_stream_layout layout = {
		.header.size = offsetof(struct pmcx_stream_layout, ring_stride),
	};
	struct {
		struct pmcx_stream_totals totals;
		uint64_t newer;
		uint64_t after;
	} room = { .newer = 7, .after = 7 };
	struct pmcx_count count;

	self->stream = SAMPLER(self->dev, "cpu-clock", .period = 1000000000);
	ASSERT_OPENED(self->stream);
	ASSERT_EQ(0, pmcx_stream_stop(self->stream));
	ASSERT_EQ(0, pmcx_stream_totals_sized(self->stream, &room.totals, sizeof(room) - 8));
	EXPECT_EQ(PMCX_STREAM_STOPPED, room.totals.state);
	EXPECT_EQ(sizeof(room.totals), room.totals.header.size);
	EXPECT_EQ(0U, room.newer);
	EXPECT_EQ(7U, room.after);
	EXPECT_EQ(-EINVAL, pmcx_stream_totals_sized(self->stream, &room.totals, sizeof(uint64_t)));

	/* The first size of the request has its count in another place. */
	count = room.totals.count;
	room.totals.count.value = 0;
	ASSERT_EQ(0, pmcx_stream_totals_sized(self->stream, &room.totals, 88));
	EXPECT_LT(0U, count.time_enabled);
	EXPECT_EQ(0, memcmp(&count, (char *)&room.totals + 24, 32));
	EXPECT_EQ(0U, room.totals.count.value);

	ASSERT_EQ(0, ioctl(pmcx_stream_fd(self->stream), PMCX_STREAM_LAYOUT, &layout));
	EXPECT_EQ(2U, layout.version);
	EXPECT_EQ(0U, layout.ring_stride | layout.latest_stride);
	layout.header.size = sizeof(layout);
	ASSERT_EQ(0, ioctl(pmcx_stream_fd(self->stream), PMCX_STREAM_LAYOUT, &layout));
	EXPECT_EQ(sizeof(struct pmcx_ring), layout.ring_stride);
	EXPECT_EQ(sizeof(struct pmcx_latest), layout.latest_stride);
}

TEST_F(sampler, fdinfo_says_what_it_is)
{
	char expected[512];

	NEED("pmu model");
	self->stream = SAMPLER(self->dev, "instructions:u", .rings.size = 4096);
	ASSERT_OPENED(self->stream);
	EXPECT_NE(NULL, strstr(stream_fdinfo(self->stream), "pmcx-state:\trunning\n"));
	hot_first(ROUNDS(103));
	ASSERT_EQ(0, pmcx_stream_stop(self->stream));
	snprintf(expected, sizeof(expected),
		 "pmcx-state:\tstopped\npmcx-scope:\tthread\npmcx-pid:\t%d\n"
		 "pmcx-event:\ttype=0 config=0x1 config1=0x0 config2=0x0 exclude=0x16 group=0\n"
		 "pmcx-period:\t50000\npmcx-rings:\t1\npmcx-ring-size:\t4096\n"
		 "pmcx-written:\t100\npmcx-lost:\t3\n", getpid());
	EXPECT_STREQ(expected, stream_fdinfo(self->stream));
}

TEST_F(sampler, it_is_readable_from_the_wakeup_size_on)
{
	struct pollfd ready = { .events = POLLIN };

	NEED("pmu model");
	self->stream = SAMPLER(self->dev, "instructions:u",
			       .rings.wakeup = 10 * sizeof(struct pmcx_sample));
	ASSERT_OPENED(self->stream);
	ready.fd = pmcx_stream_fd(self->stream);
	hot_first(ROUNDS(9));
	EXPECT_EQ(0, poll(&ready, 1, 0));
	hot_first(ROUNDS(1));
	EXPECT_EQ(1, poll(&ready, 1, 0));
	EXPECT_EQ(POLLIN, ready.revents);
	finish(_metadata, self->stream, &self->sum, PERIOD);
	EXPECT_EQ(1, poll(&ready, 1, 0));
	EXPECT_EQ(POLLHUP, ready.revents);
}

TEST_F(sampler, only_the_chosen_cpus_are_sampled)
{
	struct pmcx_cpus cpus;

	NEED("pmu root model smp");
	ASSERT_EQ(0, pmcx_cpus_parse(&cpus, "1,3"));
	self->stream = SAMPLER(self->dev, "instructions:u", .scope = PMCX_SCOPE_CPUS,
			       .cpus = &cpus);
	ASSERT_OPENED(self->stream);
	for (int cpu = 0; cpu < 4; cpu++)
		ASSERT_EQ(0, work_on(cpu, 10));
	finish(_metadata, self->stream, &self->sum, PERIOD);
	EXPECT_EQ(0U, self->sum.by_cpu[0] + self->sum.by_cpu[2]);
	EXPECT_LE(10U, self->sum.by_cpu[1]);
	EXPECT_LE(10U, self->sum.by_cpu[3]);
	EXPECT_EQ(0U, self->sum.totals.count.status);
}

/* The counter comes back a moment after its CPU. */
static bool is_sampled(struct pmcx_stream *stream, struct harvest *sum, int cpu)
{
	const uint64_t before = sum->by_cpu[cpu];

	for (int i = 0; i < 100 && sum->by_cpu[cpu] == before; i++)
		if (work_on(cpu, 2) || harvest(stream, sum) || usleep(1000))
			return false;
	return sum->by_cpu[cpu] > before;
}

TEST_F(sampler, a_cpu_that_comes_back_is_sampled_again)
{
	NEED("pmu root disruptive model smp");
	self->stream = SAMPLER(self->dev, "instructions:u", .scope = PMCX_SCOPE_CPUS);
	ASSERT_OPENED(self->stream);
	ASSERT_EQ(0, work_on(1, 10));
	ASSERT_EQ(0, pin_to_cpu(0));
	ASSERT_EQ(0, set_cpu_online(1, false));
	ASSERT_EQ(0, set_cpu_online(1, true));
	ASSERT_EQ(0, harvest(self->stream, &self->sum));
	EXPECT_TRUE(is_sampled(self->stream, &self->sum, 1));
	finish(_metadata, self->stream, &self->sum, PERIOD);
	EXPECT_EQ(PMCX_COUNT_OFFLINE, self->sum.totals.count.status);
}

TEST_F(sampler, every_cpu_is_sampled_again_after_a_suspend)
{
	NEED("perfmonv2 root disruptive model");
	self->stream = SAMPLER(self->dev, "instructions:u", .scope = PMCX_SCOPE_CPUS);
	ASSERT_OPENED(self->stream);
	ASSERT_EQ(0, write_text("/sys/power/state", "mem"));
	ASSERT_EQ(0, harvest(self->stream, &self->sum));
	EXPECT_TRUE(is_sampled(self->stream, &self->sum, 0));
	EXPECT_TRUE(is_sampled(self->stream, &self->sum, 1));
	finish(_metadata, self->stream, &self->sum, PERIOD);
	EXPECT_TRUE(self->sum.totals.count.status & PMCX_COUNT_SUSPENDED);
}

/* Instructions in user mode, as each type of core encodes them. CPU 0 is a big one. */
static struct pmcx_stream *sample_core_types(int dev, unsigned int types, enum pmcx_scope scope,
					     const struct pmcx_cpus *cpus)
{
	const struct pmcx_event events[] = {
		{ read_number(PMUS "cpu_atom/type"), PMCX_EXCLUDE_KERNEL, 0xc0 },
		{ read_number(PMUS "cpu_core/type"), PMCX_EXCLUDE_KERNEL, 0xc0 },
	};

	return pmcx_sampler_open(dev, &(struct pmcx_sampler_options){
		sizeof(struct pmcx_sampler_options), events, types, .period = PERIOD,
		.scope = scope, .cpus = cpus,
	});
}

TEST_F(sampler, encodings_for_both_types_of_core_add_up_and_one_alone_is_marked)
{
	const int last_cpu = (int)sysconf(_SC_NPROCESSORS_ONLN) - 1;
	const struct pmcx_cpus big = { { 1 } };

	NEED("hybrid model");
	EXPECT_REFUSED(sample_core_types(self->dev, 1, PMCX_SCOPE_CPUS, &big), ENOENT,
		       PMCX_REASON_BAD_EVENT);
	for (unsigned int i = 0; i < 4; i++) {
		const enum pmcx_scope scope = i < 2 ? PMCX_SCOPE_THREAD : PMCX_SCOPE_CPUS;
		const unsigned int types = 1 + i % 2;
		struct pmcx_stream *stream = sample_core_types(self->dev, types, scope, NULL);
		struct harvest sum = {};

		ASSERT_OPENED(stream);
		ASSERT_EQ(0, work_on(0, 10) ?: work_on(last_cpu, 10));
		finish(_metadata, stream, &sum, PERIOD);
		EXPECT_EQ(10 * types, sum.samples);
		EXPECT_EQ(types == 1, !!(sum.totals.count.status & PMCX_COUNT_OTHER_CORE));
		EXPECT_TRUE(types == 1 || !sum.totals.count.status);
		pmcx_stream_close(stream);
	}
}

TEST_F(sampler, sharing_a_counter_is_marked)
{
	struct pmcx_stream *rivals[8];

	NEED("pmu amd");
	self->stream = SAMPLER(self->dev, "instructions:u", .period = 1000000);
	ASSERT_OPENED(self->stream);
	for (size_t i = 0; i < ARRAY_SIZE(rivals); i++) {
		rivals[i] = SAMPLER(self->dev, "branches:u", .period = 1000000);
		ASSERT_OPENED(rivals[i]);
	}
	hot_first(10000000);
	finish(_metadata, self->stream, &self->sum, 1000000);
	EXPECT_EQ(PMCX_COUNT_PARTIAL, self->sum.totals.count.status);
}

/* Ends the stream, whose last sample in hot_first() must lead to this program, at @path. */
static void expect_maps(struct __test_metadata *_metadata, struct pmcx_stream *stream,
			const char *path, ino_t inode)
{
	uint32_t sampled = 0, explained = 0;
	const struct pmcx_record *record;
	bool found = false;

	ASSERT_EQ(0, pmcx_stream_stop(stream));
	while ((record = pmcx_stream_next(stream))) {
		const struct pmcx_sample *sample = (const void *)record;
		const struct pmcx_space *space = (const void *)record;
		const struct pmcx_map *map = (const void *)record;

		if (record->type == PMCX_RECORD_SAMPLE && in_hot_first(sample->ip))
			sampled = sample->space;
		if (record->type == PMCX_RECORD_SPACE && found && space->id == sampled)
			explained++;
		if (record->type == PMCX_RECORD_MAP && map->start <= (uintptr_t)hot_first &&
		    map->end > (uintptr_t)hot_first) {
			EXPECT_STREQ(path, map->path);
			EXPECT_EQ(inode, map->inode);
			found = true;
		}
	}
	EXPECT_EQ(1U, explained);
}

FIXTURE(maps) {
	int dev;
	char path[PATH_MAX];
	struct stat file;
};

FIXTURE_SETUP(maps)
{
	NEED("pmu");
	self->dev = pmcx_open(O_RDONLY);
	ASSERT_NE(NULL, realpath("/proc/self/exe", self->path));
	ASSERT_EQ(0, stat(self->path, &self->file));
}

FIXTURE_TEARDOWN(maps)
{
}

static struct pmcx_stream *sample_with_maps(int dev)
{
	return SAMPLER(dev, "instructions:u", .scope = PMCX_SCOPE_PROCESS,
		       .flags = PMCX_SAMPLE_MAPS);
}

TEST_F(maps, explain_the_addresses_of_a_process_that_has_gone)
{
	struct pmcx_stream *stream = sample_with_maps(self->dev);

	ASSERT_OPENED(stream);
	if (!fork())
		_exit(work_on(0, 3));
	wait(NULL);
	expect_maps(_metadata, stream, self->path, self->file.st_ino);
}

/* The worker that writes maps does not get to run on this CPU before the caller sleeps. */
static int sample_ahead_of_the_worker(void)
{
	return pin_to_cpu(0) ?: run_in_real_time() ?: work_on(0, 3);
}

TEST_F(maps, do_not_depend_on_the_root_of_whoever_stops_them)
{
	struct pmcx_stream *stream = sample_with_maps(self->dev);

	NEED("root");
	ASSERT_OPENED(stream);
	ASSERT_EQ(0, chroot(dirname(strdupa(self->path))));
	ASSERT_EQ(0, sample_ahead_of_the_worker());
	expect_maps(_metadata, stream, self->path, self->file.st_ino);
}

/* By the time its descriptors are released, a process has no root at all. */
TEST_F(maps, may_still_be_due_when_their_reader_exits)
{
	int status;

	NEED("root");
	if (!fork()) {
		struct pmcx_stream *stream = sample_with_maps(self->dev);

		/* A mapping would keep the stream until the worker had let go of this process. */
		if (!stream || dup(pmcx_stream_fd(stream)) < 0)
			_exit(1);
		pmcx_stream_close(stream);
		_exit(sample_ahead_of_the_worker());
	}
	ASSERT_LT(0, wait(&status));
	EXPECT_EQ(0, status);
}

TEST_HARNESS_MAIN
