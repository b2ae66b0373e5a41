// SPDX-License-Identifier: GPL-2.0
/* The timers of a watch: from registers to values, through hotplug and suspend. */
#include "core/compat.h"
#include "msr/lease.h"
#include "stream/watch.h"

/* A counter that can wrap is read at least this often, whatever the interval. */
#define WRAP_GUARD_NS	(250 * NSEC_PER_MSEC)

/*
 * A read takes from 20 ns to several microseconds, so the quota of reads bounds
 * no time. The watches that have one take turns, within a share of each CPU.
 */
#define SHARE_OF_CPU	10			/* one part in so many */
#define BURST_NS	NSEC_PER_MSEC		/* of reading, after a rest */
#define INTERRUPT_NS	(2 * NSEC_PER_USEC)	/* what a visit cannot measure */

/* When the next turn begins. Only this CPU's timers touch it. */
static DEFINE_PER_CPU(u64, pmcx_next_turn);

#define for_each_step(step, watch, cpu) \
	for (step = (watch)->plan->first[cpu]; step < (watch)->plan->first[(cpu) + 1]; step++)

static struct pmcx_msr_result *result_of(const struct watch *watch, u32 step)
{
	return pmcx_step_result(&watch->plan->steps[step], watch->results);
}

static u64 tick_at(const struct watch *watch, u64 time)
{
	return (time - watch->start) / watch->interval;
}

/* Leaves the time until the next read out of the total. */
static void break_off(struct odometer *odometer)
{
	if (odometer->mask)
		odometer->flags |= PMCX_VALUE_GAP;
	odometer->primed = false;
}

/* Why the way of a counter since its last read, @way, was not all counted; or 0. */
static u16 doubt(const struct post *post, const struct odometer *odometer, u64 way, u64 stamp)
{
	if (odometer->core && !stamp)
		return PMCX_VALUE_NO_LEASE;
	if (!odometer->primed)
		return 0;
	if (odometer->core && stamp != post->stamp)
		return post->stamp ? PMCX_VALUE_WRITTEN : PMCX_VALUE_NO_LEASE;
	/* No counter that is wider than energy's gets this far between two reads. */
	return odometer->mask > U32_MAX && way > odometer->mask >> 8 ? PMCX_VALUE_WRITTEN : 0;
}

static void mark(struct post *post, u32 status)
{
	WRITE_ONCE(post->status, post->status | status);
}

static void advance(struct post *post, struct odometer *odometer,
		    const struct pmcx_msr_result *result, u64 stamp)
{
	const u64 way = (result->value - odometer->last) & odometer->mask;
	const u16 flags = doubt(post, odometer, way, stamp);

	if (result->reason) {
		break_off(odometer);
		mark(post, PMCX_COUNT_MISSED);
		return;
	}
	if (flags) {
		odometer->flags |= PMCX_VALUE_GAP | flags;
		mark(post, flags & PMCX_VALUE_WRITTEN ? PMCX_COUNT_OVERWRITTEN : PMCX_COUNT_MISSED);
	} else if (odometer->primed) {
		odometer->total += way;
	}
	odometer->last = result->value;
	odometer->primed = true;
}

static void write_latest(struct pmcx_latest *latest, const struct pmcx_value *value)
{
	const u32 sequence = READ_ONCE(latest->sequence) | 1;

	WRITE_ONCE(latest->sequence, sequence);
	smp_wmb();	/* the reader sees it odd before any of the value */
	latest->value = *value;
	smp_store_release(&latest->sequence, sequence + 1);	/* and even after all of it */
}

static void write_record(struct pmcx_writer *writer, const struct pmcx_value *value, u16 *unsent)
{
	struct pmcx_value *record = pmcx_ring_reserve(writer, sizeof(*record));

	if (!record) {
		pmcx_ring_lose(writer, PMCX_LOST_RING_FULL, 1);
		*unsent |= value->flags;
		return;
	}
	*record = *value;
	record->flags |= *unsent;
	*unsent = 0;
	WRITE_ONCE(writer->written, writer->written + 1);
	pmcx_ring_commit(writer, &record->record, PMCX_RECORD_VALUE, sizeof(*record), writer->cpu);
}

static void publish(struct post *post, u64 tick)
{
	struct watch *watch = post->watch;
	u32 step;

	for_each_step(step, watch, post->cpu) {
		const struct pmcx_msr_result *result = result_of(watch, step);
		struct odometer *odometer = &watch->odometers[step];
		const struct pmcx_value value = {
			.record	= { PMCX_RECORD_VALUE, sizeof(value), post->cpu },
			.time	= result->time,
			.tick	= tick,
			.value	= result->reason ? 0 : result->value,
			.total	= odometer->total,
			.index	= watch->plan->steps[step].index,
			.reason	= result->reason,
			.flags	= odometer->flags,
		};

		if (odometer->primed)
			odometer->flags = 0;
		write_latest(pmcx_stream_latest(&watch->stream) + value.index, &value);
		if (post->writer)
			write_record(post->writer, &value, &odometer->unsent);
	}
}

/* With interrupts off, on the post's CPU. The next tick is read @early. Returns when to come. */
static u64 visit(struct post *post, bool early)
{
	struct watch *watch = post->watch;
	const u32 from = watch->plan->first[post->cpu], to = watch->plan->first[post->cpu + 1];
	const u64 now = ktime_get_ns(), stamp = post->core ? pmcx_lease_stamp(PMCX_LEASE_PMU) : 0;
	u64 next, tick = post->tick ? tick_at(watch, now) : 0;
	u32 step;

	pmcx_plan_read(watch->plan, from, to, now, watch->results);
	for (step = from; step < to; step++)
		advance(post, &watch->odometers[step], result_of(watch, step), stamp);
	post->stamp = stamp;

	if (early)
		tick = max(tick, post->tick);
	if (tick < post->tick) {
		next = post->tick;
	} else {
		if (tick > post->tick && post->writer)
			pmcx_ring_lose(post->writer, PMCX_LOST_MISSED,
				       (tick - post->tick) * (to - from));
		publish(post, tick);
		post->tick = tick + 1;
		/* Reads that outlast the interval skip ticks, and leave the CPU some time. */
		next = tick_at(watch, ktime_get_ns()) + 1;
	}
	if (watch->opener)
		post->cost = ktime_get_ns() - now + INTERRUPT_NS;
	next = watch->start + next * watch->interval;
	return post->wraps ? min(next, now + WRAP_GUARD_NS) : next;
}

/* The registers may be reset, or wrap unseen, before they are read again. */
static void post_break_off(struct post *post)
{
	u32 step;

	for_each_step(step, post->watch, post->cpu)
		break_off(&post->watch->odometers[step]);
}

/* Replaces the values of a post whose timer will not come again with @reason. */
static void post_report(struct post *post, enum pmcx_reason reason)
{
	const struct pmcx_msr_result failed = { .time = ktime_get_ns(), .reason = reason };
	const u64 tick = post->tick ? max(post->tick, tick_at(post->watch, failed.time)) : 0;
	u32 step;

	post_break_off(post);
	for_each_step(step, post->watch, post->cpu)
		pmcx_result_set(result_of(post->watch, step), 0, failed.time, reason);

	/* Readers spin while a sequence is odd. */
	preempt_disable();
	publish(post, tick);
	preempt_enable();
	post->tick = tick + 1;
}

/* On the post's CPU, with interrupts off. Ends it once that CPU is no longer the opener's. */
static bool post_ended(struct post *post)
{
	/* A CPU leaves every cpuset before it goes offline. */
	if (!post->ended && !pmcx_watch_may_use(post->watch, post->cpu) && cpu_active(post->cpu)) {
		post->ended = true;
		post_report(post, PMCX_REASON_REVOKED);
	}
	return post->ended;
}

/* Takes this CPU's next turn, as long as the last visit. Returns its start if that lies ahead. */
static u64 book_turn(struct post *post)
{
	const u64 now = ktime_get_ns(), rest = SHARE_OF_CPU * BURST_NS;
	const u64 turn = max(__this_cpu_read(pmcx_next_turn), now - rest);

	__this_cpu_write(pmcx_next_turn, turn + post->cost * SHARE_OF_CPU);
	if (post->wraps && turn > now + WRAP_GUARD_NS) {
		post_break_off(post);
		mark(post, PMCX_COUNT_MISSED);
	}
	return turn > now ? turn : 0;
}

static enum hrtimer_restart pmcx_post_timer(struct hrtimer *timer)
{
	struct post *post = container_of(timer, struct post, timer);
	u64 turn;

	/* Even a pinned timer moves when its CPU goes offline. */
	if (smp_processor_id() != post->cpu || post_ended(post))
		return HRTIMER_NORESTART;
	turn = post->watch->opener && !post->booked ? book_turn(post) : 0;
	post->booked = turn;
	hrtimer_set_expires(timer, turn ?: visit(post, false));
	return HRTIMER_RESTART;
}

static void post_start(void *data)
{
	struct watch *watch = data;
	struct post *post = &watch->posts[smp_processor_id()];

	if (post->running || post_ended(post))
		return;
	if (post->tick)
		post->tick = max(post->tick, tick_at(watch, ktime_get_ns()) + 1);
	post->epoch = pmcx_cpu_epoch(post->cpu);
	post->running = true;
	post->offline = false;
	hrtimer_start(&post->timer, visit(post, false), HRTIMER_MODE_ABS_PINNED_HARD);
}

static bool post_is_stale(const struct post *post)
{
	return !cpu_online(post->cpu) || post->epoch != pmcx_cpu_epoch(post->cpu);
}

/* For a post whose timer is not running. */
static void report_offline(struct post *post)
{
	if (post->offline || post->ended)
		return;
	post_report(post, PMCX_REASON_CPU_OFFLINE);
	post->offline = true;
	post->watch->status |= PMCX_COUNT_OFFLINE;
}

/* Starts the timers, or makes them fit the machine again. */
void pmcx_posts_update(struct watch *watch, bool asleep)
{
	unsigned int cpu;

	for_each_cpu(cpu, watch->plan->cpus) {
		struct post *post = &watch->posts[cpu];

		if (post->running && (asleep || post_is_stale(post))) {
			hrtimer_cancel(&post->timer);
			post->running = false;
			post_break_off(post);
			watch->status |= asleep ? PMCX_COUNT_SUSPENDED : PMCX_COUNT_OFFLINE;
		}
	}
	if (asleep)
		return;

	on_each_cpu_mask(watch->plan->cpus, post_start, watch, true);
	for_each_cpu(cpu, watch->plan->cpus)
		if (!watch->posts[cpu].running)
			report_offline(&watch->posts[cpu]);
}

static bool post_goes_on(int cpu, void *data)
{
	const struct post *post = &((struct watch *)data)->posts[cpu];

	return post->running && !post->ended;
}

static void post_finish(void *data)
{
	struct post *post = &((struct watch *)data)->posts[smp_processor_id()];

	if (post_is_stale(post) || post_ended(post))
		return;
	visit(post, true);
	post->ended = true;
}

void pmcx_posts_stop(struct watch *watch)
{
	const bool revoked = watch->stream.state & PMCX_STREAM_REVOKED;
	unsigned int cpu;

	for_each_cpu(cpu, watch->plan->cpus)
		hrtimer_cancel(&watch->posts[cpu].timer);
	if (!revoked)
		on_each_cpu_cond_mask(post_goes_on, post_finish, watch, true, watch->plan->cpus);

	for_each_cpu(cpu, watch->plan->cpus) {
		if (revoked)
			post_report(&watch->posts[cpu], PMCX_REASON_REVOKED);
		else
			report_offline(&watch->posts[cpu]);
	}
}

void pmcx_post_init(struct watch *watch, unsigned int cpu, struct pmcx_writer *writer)
{
	struct post *post = &watch->posts[cpu];
	u32 step;

	hrtimer_setup(&post->timer, pmcx_post_timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_PINNED_HARD);
	post->watch = watch;
	post->cpu = cpu;
	post->writer = writer;
	if (writer)
		writer->cpu = cpu;
	for_each_step(step, watch, cpu) {
		const struct pmcx_step *read = &watch->plan->steps[step];
		struct odometer *odometer = &watch->odometers[step];

		odometer->mask = read->reg->counter;
		odometer->core = odometer->mask && read->reg->lease == PMCX_LEASE_PMU;
		post->wraps |= odometer->mask && odometer->mask != U64_MAX;
		post->core |= odometer->core;
	}
}
