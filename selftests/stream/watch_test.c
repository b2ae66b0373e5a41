// SPDX-License-Identifier: GPL-2.0
// rig: 6.1/zen2 6.12/zen5 7.3/zen5
/* Watches: batches on a kernel timer. */
#include <fcntl.h>
#include <sys/wait.h>
#include <time.h>

#include "lib/hot.h"
#include "lib/streams.h"
#include "lib/test.h"
#include "vm/model/leaf.h"

#define MPERF		0xe7
#define APERF		0xe8
#define AMD_UNIT	0xc0010299
#define AMD_PACKAGE	0xc001029b
#define HWCR		0xc0010015

#define READ_EVENT	"/sys/kernel/tracing/events/pmcx/msr_read/enable"

#define MS		1000000ULL

#define EXPECT_NEAR(expected, seen, margin) do {			\
	const int64_t off_ = (int64_t)(seen) - (int64_t)(expected);	\
									\
	EXPECT_GE((int64_t)(margin), llabs(off_))			\
		TH_LOG("%s is off by %lld", #seen, (long long)off_);	\
} while (0)

FIXTURE(watch) {
	int dev;
	struct pmcx_stream *stream;
};

FIXTURE_SETUP(watch)
{
	self->dev = -1;
	NEED("root aperf smp");
	self->dev = pmcx_open(O_RDWR);
	ASSERT_LE(0, self->dev);
	ASSERT_EQ(0, pin_to_cpu(0));
}

FIXTURE_TEARDOWN(watch)
{
	if (has("model"))
		model_call(MODEL_POWER_SCALE, 1, 0);
	if (self->dev >= 0 && has("disruptive"))
		grant(self->dev, 0);
}

static struct pmcx_value next_value(struct pmcx_stream *stream)
{
	const struct pmcx_value *value;

	while (!(value = pmcx_stream_next_value(stream)))
		if (pmcx_stream_wait(stream, 5000) <= 0)
			return (struct pmcx_value){};
	return *value;
}

static struct pmcx_value latest(struct pmcx_stream *stream, unsigned int index)
{
	struct pmcx_value value;

	pmcx_latest_read(pmcx_watch_latest(stream, index), &value);
	return value;
}

TEST_F(watch, each_read_has_a_value_at_each_tick)
{
	const struct pmcx_msr_op ops[] = { { APERF, 1 }, { MPERF, 0 }, { MPERF, 1 } };
	struct pmcx_value first[3], value;
	uint64_t ticks[3] = {};

	NEED("icount");
	self->stream = WATCH(self->dev, ops, .interval = 10 * MS);
	ASSERT_OPENED(self->stream);
	while (ticks[0] + ticks[1] + ticks[2] < 30) {
		value = next_value(self->stream);
		ASSERT_EQ(PMCX_RECORD_VALUE, value.record.type);
		ASSERT_GT(3U, value.index);
		if (!value.tick)
			first[value.index] = value;
		ASSERT_EQ(ticks[value.index]++, value.tick);
		EXPECT_EQ(ops[value.index].cpu, value.record.cpu);
		EXPECT_EQ(0, value.reason | value.flags);
		EXPECT_EQ(value.value - first[value.index].value, value.total);
		EXPECT_NEAR(value.tick * 10 * MS, value.time - first[value.index].time, MS / 2);
	}
}

TEST_F(watch, a_register_is_read_on_its_own_cpu)
{
	const struct pmcx_msr_op ops[] = { { MPERF, 1 }, { MPERF, 2 } };
	const uint64_t kernel = has("faults") ? 3000000 : 300000;

	NEED("model");
	self->stream = WATCH(self->dev, ops, .interval = MS, .flags = PMCX_WATCH_LATEST_ONLY);
	ASSERT_OPENED(self->stream);
	ASSERT_EQ(0, work_on(2, 200));
	usleep(3000);
	/* The rest is the kernel's, for the timers. */
	EXPECT_NEAR(kernel / 2, latest(self->stream, 0).total, kernel / 2);
	EXPECT_NEAR(200 * PERIOD + kernel / 2, latest(self->stream, 1).total, kernel / 2);
	EXPECT_EQ(NULL, pmcx_stream_next(self->stream));
	EXPECT_EQ(NULL, pmcx_watch_latest(self->stream, 2));
}

TEST_F(watch, a_latest_value_is_copied_at_the_callers_size)
{
	const struct pmcx_msr_op ops[] = { { MPERF, 0 }, { MPERF, 1 } };
	struct {
		struct pmcx_value value;
		uint64_t after;
	} room = { .after = 7 };

	self->stream = WATCH(self->dev, ops, .interval = 1000 * MS);
	ASSERT_OPENED(self->stream);
	EXPECT_EQ(0, pmcx_latest_get(pmcx_watch_latest(self->stream, 1), &room.value));
	EXPECT_EQ(1U, room.value.index);
	EXPECT_EQ(7U, room.after);

	EXPECT_REFUSED(pmcx_watch_latest_sized(self->stream, 0, sizeof(struct pmcx_latest) + 8),
		       EPROTO, PMCX_REASON_NONE);
	EXPECT_NE(NULL, strstr(pmcx_error(), "reload the module"));
}

TEST_F(watch, fdinfo_says_what_it_is)
{
	const struct pmcx_msr_op ops[] = { { MPERF, 0 }, { APERF, 0 }, { MPERF, 1 } };

	self->stream = WATCH(self->dev, ops, .interval = 100000 * MS, .rings.size = 8192);
	ASSERT_OPENED(self->stream);
	EXPECT_STREQ("pmcx-state:\trunning\npmcx-reads:\t3\n"
		     "pmcx-interval:\t100000000000\npmcx-rings:\t2\npmcx-ring-size:\t8192\n"
		     "pmcx-written:\t3\npmcx-lost:\t0\n", stream_fdinfo(self->stream));
}

/* By CPU, which the kernel's list of timers has in order. */
static int watch_timers(int cpu)
{
	FILE *list = fopen("/proc/timer_list", "re");
	int now = -1, count = 0;
	char line[256];

	while (fgets(line, sizeof(line), list)) {
		now += !strncmp(line, "cpu: ", 5);
		count += now == cpu && strstr(line, "pmcx_watch_timer");
	}
	fclose(list);
	return count;
}

TEST_F(watch, timers_are_only_on_its_cpus_and_end_with_it)
{
	const struct pmcx_msr_op ops[] = { { MPERF, 1 }, { APERF, 1 } };

	self->stream = WATCH(self->dev, ops, .interval = 1000 * MS);
	ASSERT_OPENED(self->stream);
	for (int cpu = 0; cpu < 4; cpu++)
		EXPECT_EQ(cpu == 1, watch_timers(cpu));
	ASSERT_EQ(0, pmcx_stream_stop(self->stream));
	EXPECT_EQ(0, watch_timers(1));
}

TEST_F(watch, energy_adds_up_across_wraps_within_one_interval)
{
	const struct pmcx_msr_op ops[] = { { AMD_PACKAGE, 1 } };
	struct pmcx_value first, second;
	uint64_t unit, watts;

	NEED("amd energy model icount");
	ASSERT_EQ(0, pmcx_msr_read(self->dev, 0, AMD_UNIT, &unit));
	model_call(MODEL_POWER_SCALE, 1000, 0);
	self->stream = WATCH(self->dev, ops, .interval = 3000 * MS);
	ASSERT_OPENED(self->stream);
	first = next_value(self->stream);
	second = next_value(self->stream);

	ASSERT_EQ(1U, second.tick);
	EXPECT_EQ(4ULL, second.total >> 32);
	watts = (second.total >> (unit >> 8 & 0x1f)) * 1000000000 / (second.time - first.time);
	EXPECT_NEAR(100000, watts, 2);
}

TEST_F(watch, a_slow_reader_loses_values_but_not_the_latest)
{
	const struct pmcx_msr_op ops[] = { { MPERF, 1 }, { APERF, 1 } };
	struct harvest sum = {};
	uint64_t written, tick;

	self->stream = WATCH(self->dev, ops, .interval = PMCX_MIN_INTERVAL, .rings.size = 4096);
	ASSERT_OPENED(self->stream);
	/* Until ticks pass and nothing more fits. */
	do {
		written = sum.totals.written;
		tick = latest(self->stream, 1).tick;
		while (latest(self->stream, 1).tick < tick + 2)
			usleep(5000);
		ASSERT_EQ(0, pmcx_stream_totals(self->stream, &sum.totals));
	} while (sum.totals.written > written);
	ASSERT_EQ(0, harvest_all(self->stream, &sum));

	EXPECT_LT(0U, sum.lost[PMCX_LOST_RING_FULL]);
	EXPECT_EQ(sum.totals.written, sum.values);
	EXPECT_EQ(2 * (latest(self->stream, 1).tick + 1),
		  sum.values + sum.lost[PMCX_LOST_RING_FULL] + sum.lost[PMCX_LOST_MISSED]);
}

TEST_F(watch, a_fault_marks_one_value_and_the_total_after_it)
{
	const struct pmcx_msr_op ops[] = { { AMD_PACKAGE, 1 } };
	struct pmcx_value value;

	NEED("amd energy model icount");
	self->stream = WATCH(self->dev, ops, .interval = 50 * MS);
	ASSERT_OPENED(self->stream);
	model_call(MODEL_FAULT, AMD_PACKAGE, 1);
	EXPECT_EQ(0, next_value(self->stream).reason);
	EXPECT_EQ(PMCX_REASON_FAULTED, next_value(self->stream).reason);
	value = next_value(self->stream);
	EXPECT_EQ(0, value.reason);
	EXPECT_EQ(PMCX_VALUE_GAP, value.flags);
	EXPECT_EQ(0, next_value(self->stream).flags);
}

TEST_F(watch, a_gap_whose_value_was_lost_marks_the_next_record)
{
	const struct pmcx_msr_op ops[] = { { AMD_PACKAGE, 1 } };
	struct harvest sum = {};

	NEED("amd energy model icount");
	self->stream = WATCH(self->dev, ops, .interval = MS, .rings.size = 4096);
	ASSERT_OPENED(self->stream);
	usleep(100000);
	model_call(MODEL_FAULT, AMD_PACKAGE, 1);
	usleep(5500);
	ASSERT_EQ(0, harvest(self->stream, &sum));
	EXPECT_EQ(PMCX_VALUE_GAP, next_value(self->stream).flags);
	EXPECT_EQ(0, next_value(self->stream).flags);
}

TEST_F(watch, a_stop_brings_the_totals_up_to_date)
{
	const struct pmcx_msr_op ops[] = { { AMD_PACKAGE, 1 } };
	struct pmcx_value first, last;
	uint64_t unit;

	NEED("amd energy model icount");
	ASSERT_EQ(0, pmcx_msr_read(self->dev, 0, AMD_UNIT, &unit));
	model_call(MODEL_POWER_SCALE, 1000, 0);
	self->stream = WATCH(self->dev, ops, .interval = 10000 * MS);
	ASSERT_OPENED(self->stream);
	first = next_value(self->stream);
	usleep(1100000);
	ASSERT_EQ(0, pmcx_stream_stop(self->stream));
	last = next_value(self->stream);

	ASSERT_EQ(1U, last.tick);
	EXPECT_NEAR(1105 * MS, last.time - first.time, 5 * MS);
	/* 100 kW */
	EXPECT_NEAR((last.time - first.time) / 10000, last.total >> (unit >> 8 & 0x1f), 5);
	EXPECT_EQ(NULL, pmcx_stream_next_value(self->stream));
}

static bool comes_to(struct pmcx_stream *stream, unsigned int index, enum pmcx_reason reason)
{
	for (int i = 0; i < 1000 && latest(stream, index).reason != reason; i++)
		usleep(1000);
	return latest(stream, index).reason == reason;
}

/* The marks of the time since @last, which becomes the present. */
static uint32_t marks_since(struct pmcx_stream *stream, struct pmcx_count *last)
{
	struct pmcx_stream_totals totals;
	bool incident;

	if (pmcx_stream_totals(stream, &totals))
		return UINT32_MAX;
	incident = totals.count.incidents != last->incidents;
	*last = totals.count;
	return incident ? last->status : 0;
}

TEST_F(watch, an_offline_cpu_is_marked_and_the_others_go_on)
{
	const struct pmcx_msr_op ops[] = { { MPERF, 0 }, { MPERF, 1 } };
	struct pmcx_count last = {};
	unsigned int gaps[2] = {};
	const struct pmcx_value *value;
	uint64_t tick;

	NEED("disruptive");
	self->stream = WATCH(self->dev, ops, .interval = 5 * MS);
	ASSERT_OPENED(self->stream);
	EXPECT_EQ(0U, marks_since(self->stream, &last));
	ASSERT_EQ(0, set_cpu_online(1, false));
	EXPECT_TRUE(comes_to(self->stream, 1, PMCX_REASON_CPU_OFFLINE));
	tick = latest(self->stream, 0).tick;
	usleep(15000);
	EXPECT_LT(tick, latest(self->stream, 0).tick);
	EXPECT_EQ(PMCX_REASON_CPU_OFFLINE, latest(self->stream, 1).reason);
	EXPECT_EQ(PMCX_COUNT_OFFLINE, marks_since(self->stream, &last));
	EXPECT_EQ(PMCX_COUNT_OFFLINE, marks_since(self->stream, &last));

	ASSERT_EQ(0, set_cpu_online(1, true));
	EXPECT_TRUE(comes_to(self->stream, 1, PMCX_REASON_NONE));
	EXPECT_EQ(PMCX_COUNT_OFFLINE, marks_since(self->stream, &last));
	EXPECT_EQ(0U, marks_since(self->stream, &last));
	while ((value = pmcx_stream_next_value(self->stream)))
		gaps[value->index] += !value->reason && value->flags & PMCX_VALUE_GAP;
	EXPECT_EQ(0U, gaps[0]);
	EXPECT_EQ(1U, gaps[1]);
}

TEST_F(watch, registers_that_a_suspend_resets_add_nothing_to_the_total)
{
	const struct pmcx_msr_op ops[] = { { MPERF, 0 }, { MPERF, 1 } };
	struct pmcx_count count = {};
	unsigned int gaps = 0;
	const struct pmcx_value *value;
	struct pmcx_value before[2] = {};

	NEED("perfmonv2 disruptive model");
	self->stream = WATCH(self->dev, ops, .interval = 10 * MS);
	ASSERT_OPENED(self->stream);
	ASSERT_EQ(0, write_text("/sys/power/state", "mem"));
	usleep(30000);
	while ((value = pmcx_stream_next_value(self->stream))) {
		const struct pmcx_value *last = &before[value->index];

		gaps += !value->reason && value->flags & PMCX_VALUE_GAP;
		if (value->flags) {
			/* The register has started again from 0. */
			EXPECT_GE(value->value, value->total - last->total);
		} else if (value->tick) {
			EXPECT_EQ(value->value - last->value, value->total - last->total);
		}
		before[value->index] = *value;
	}
	EXPECT_EQ(2U, gaps);
	EXPECT_TRUE(marks_since(self->stream, &count) & PMCX_COUNT_SUSPENDED);
	EXPECT_EQ(0U, marks_since(self->stream, &count));
}

TEST_F(watch, it_ends_with_the_grant_that_allowed_it)
{
	const struct pmcx_msr_op ops[] = { { APERF, 0 } };
	struct pmcx_value value;
	int dev;

	NEED("disruptive");
	ASSERT_EQ(0, become_user(0));
	dev = pmcx_open(O_RDONLY);
	EXPECT_EQ(NULL, WATCH(dev, ops, .interval = MS));
	ASSERT_EQ(0, grant(self->dev, PMCX_RIGHT_SYSTEM));
	self->stream = WATCH(dev, ops, .interval = MS);
	ASSERT_OPENED(self->stream);

	ASSERT_EQ(0, grant(self->dev, 0));
	usleep(3000);
	value = latest(self->stream, 0);
	EXPECT_EQ(PMCX_REASON_REVOKED, value.reason);
	EXPECT_EQ(0U, value.value);
	EXPECT_EQ(-EPERM, pmcx_stream_wait(self->stream, -1));
	EXPECT_NE(NULL, strstr(stream_fdinfo(self->stream), "pmcx-state:\trevoked\n"));
}

TEST_F(watch, a_plain_user_has_a_quota_of_timers)
{
	const struct pmcx_msr_op ops[] = { { AMD_UNIT, 1 } };
	unsigned int opened = 0;
	int dev;

	NEED("amd energy");
	ASSERT_EQ(0, become_user(0));
	dev = pmcx_open(O_RDONLY);
	while (opened < 20 && WATCH(dev, ops, .interval = PMCX_MIN_INTERVAL,
				    .flags = PMCX_WATCH_LATEST_ONLY))
		opened++;
	EXPECT_EQ(PMCX_REASON_QUOTA, pmcx_last_refusal()->reason);
	EXPECT_EQ(11U, opened);
}

/* In a child, as a plain user: the percentage of CPU 0 that @count watches leave it. */
static int share_left(unsigned int count, unsigned int reads)
{
	const struct pmcx_watch_options options = {
		.flags = PMCX_WATCH_LATEST_ONLY,
		.interval = PMCX_MIN_INTERVAL,
	};
	const uint64_t rounds = 10 * MS;
	struct pmcx_msr_op ops[PMCX_MAX_WATCHED];
	uint64_t from;
	int dev;

	if (become_user(0))
		return 0;
	dev = pmcx_open(O_RDONLY);
	for (unsigned int i = 0; i < reads; i++)
		ops[i] = (struct pmcx_msr_op){ AMD_UNIT, 0 };
	while (count--)
		if (!watch_on(dev, ops, reads, options))
			return 0;
	/* The first millisecond of reading is free. */
	spin(rounds / 2);
	from = clock_ns(CLOCK_MONOTONIC);
	spin(rounds);
	return 200 * rounds / (clock_ns(CLOCK_MONOTONIC) - from);
}

static int percent_left(unsigned int count, unsigned int reads)
{
	const pid_t child = fork();
	int status = 0;

	if (!child)
		_exit(share_left(count, reads));
	waitpid(child, &status, 0);
	return WEXITSTATUS(status);
}

/* Tracing makes each read as slow as it is in a VM. The model runs an instruction a nanosecond. */
TEST_F(watch, a_plain_users_watches_get_a_tenth_of_a_cpu)
{
	/* The kernel with fault injection is so slow that only a few turns are seen. */
	const int margin = has("faults") ? 6 : 2;
	int alone;

	NEED("amd energy icount tracefs disruptive");
	alone = percent_left(0, 0);
	ASSERT_EQ(0, write_text(READ_EVENT, "1"));
	EXPECT_NEAR(alone - 10, percent_left(1, 94), margin);
	EXPECT_NEAR(alone - 10, percent_left(3, 26), margin);
	ASSERT_EQ(0, write_text(READ_EVENT, "0"));
	close(open("/sys/kernel/tracing/trace", O_WRONLY | O_TRUNC));
}

TEST_F(watch, it_works_at_its_limits_and_is_refused_past_them)
{
	struct pmcx_msr_op ops[PMCX_MAX_WATCHED + 1];
	const struct pmcx_watch_options options = { .interval = PMCX_MIN_INTERVAL };

	for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
		ops[i] = (struct pmcx_msr_op){ MPERF, 1 };
	EXPECT_REFUSED(watch_on(self->dev, ops, ARRAY_SIZE(ops), options), ERANGE,
		       PMCX_REASON_LIMIT);
	EXPECT_EQ((uint64_t)PMCX_MAX_WATCHED, pmcx_last_refusal()->detail);
	EXPECT_REFUSED(WATCH(self->dev, ops, .interval = PMCX_MIN_INTERVAL - 1), ERANGE,
		       PMCX_REASON_LIMIT);
	EXPECT_EQ((uint64_t)PMCX_MIN_INTERVAL, pmcx_last_refusal()->detail);

	self->stream = watch_on(self->dev, ops, PMCX_MAX_WATCHED, options);
	ASSERT_OPENED(self->stream);
	usleep(1000);
	ASSERT_EQ(0, pmcx_stream_stop(self->stream));
	EXPECT_LE(10U, latest(self->stream, 0).tick);
	EXPECT_EQ(latest(self->stream, 0).tick, latest(self->stream, PMCX_MAX_WATCHED - 1).tick);
	pmcx_stream_close(self->stream);
}

TEST_F(watch, it_takes_only_its_descriptors_own_batch_of_reads)
{
	const struct pmcx_msr_op read[] = { { MPERF, 0 } }, write[] = { { HWCR, 0, 1 << 25, 0 } };
	struct pmcx_watch_options options = { .size = sizeof(options), .interval = MS };

	options.batch = -1;
	EXPECT_REFUSED(pmcx_watch_open(self->dev, &options), EBADF, PMCX_REASON_NONE);
	options.batch = self->dev;
	EXPECT_REFUSED(pmcx_watch_open(self->dev, &options), EBADF, PMCX_REASON_NONE);
	options.batch = pmcx_batch_fd(pmcx_batch_open(pmcx_open(O_RDONLY), read, 1, 0));
	EXPECT_REFUSED(pmcx_watch_open(self->dev, &options), EBADF, PMCX_REASON_NONE);
	if (has("amd"))
		EXPECT_REFUSED(WATCH(self->dev, write, .interval = MS), EINVAL, PMCX_REASON_NONE);
}

TEST_HARNESS_MAIN
