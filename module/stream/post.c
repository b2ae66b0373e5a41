// SPDX-License-Identifier: GPL-2.0
/* The timers of a watch: from registers to values, through hotplug and suspend. */
#include "compat.h"
#include "watch.h"

/* A counter that can wrap is read at least this often, whatever the interval. */
#define WRAP_GUARD_NS	(250 * NSEC_PER_MSEC)

#define for_each_step(step, watch, cpu) \
	for (step = (watch)->plan->first[cpu]; step < (watch)->plan->first[(cpu) + 1]; step++)

static struct pmcx_msr_result *result_of(const struct watch *watch, u32 step)
{
	return &watch->results[watch->plan->steps[step].index];
}

static u64 tick_at(const struct watch *watch, u64 time)
{
	return (time - watch->start) / watch->interval;
}

static void advance(struct odometer *odometer, const struct pmcx_msr_result *result)
{
	if (result->reason)
		odometer->gap = odometer->mask;
	else if (odometer->primed)
		odometer->total += (result->value - odometer->last) & odometer->mask;
	odometer->last = result->value;
	odometer->primed = !result->reason;
}

static void write_latest(struct pmcx_latest *latest, const struct pmcx_value *value)
{
	const u32 sequence = READ_ONCE(latest->sequence) | 1;

	WRITE_ONCE(latest->sequence, sequence);
	smp_wmb();	/* the reader sees it odd before any of the value */
	latest->value = *value;
	smp_store_release(&latest->sequence, sequence + 1);	/* and even after all of it */
}

static void write_record(struct pmcx_writer *writer, const struct pmcx_value *value)
{
	struct pmcx_value *record = pmcx_ring_reserve(writer, sizeof(*record));

	if (!record) {
		pmcx_ring_lose(writer, PMCX_LOST_RING_FULL, 1);
		return;
	}
	*record = *value;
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
			.flags	= odometer->gap ? PMCX_VALUE_GAP : 0,
		};

		odometer->gap &= !odometer->primed;
		write_latest(pmcx_stream_latest(&watch->stream) + value.index, &value);
		if (post->writer)
			write_record(post->writer, &value);
	}
}

/* With interrupts off, on the post's CPU. Returns when to come again. */
static u64 visit(struct post *post)
{
	struct watch *watch = post->watch;
	const u32 from = watch->plan->first[post->cpu], to = watch->plan->first[post->cpu + 1];
	const u64 now = ktime_get_ns(), tick = post->tick ? tick_at(watch, now) : 0;
	u64 next;
	u32 step;

	pmcx_plan_read(watch->plan, from, to, now, watch->results);
	for (step = from; step < to; step++)
		advance(&watch->odometers[step], result_of(watch, step));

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
	next = watch->start + next * watch->interval;
	return post->wraps ? min(next, now + WRAP_GUARD_NS) : next;
}

static enum hrtimer_restart pmcx_post_timer(struct hrtimer *timer)
{
	struct post *post = container_of(timer, struct post, timer);

	/* Even a pinned timer moves when its CPU goes offline. */
	if (smp_processor_id() != post->cpu)
		return HRTIMER_NORESTART;
	hrtimer_set_expires(timer, visit(post));
	return HRTIMER_RESTART;
}

static void post_start(void *data)
{
	struct watch *watch = data;
	struct post *post = &watch->posts[smp_processor_id()];

	if (post->running)
		return;
	if (post->tick)
		post->tick = max(post->tick, tick_at(watch, ktime_get_ns()) + 1);
	post->epoch = pmcx_cpu_epoch(post->cpu);
	post->running = true;
	post->offline = false;
	hrtimer_start(&post->timer, visit(post), HRTIMER_MODE_ABS_PINNED_HARD);
}

/* The registers may be reset, or wrap unseen, before the timer runs again. */
static void post_cancel(struct post *post, enum pmcx_reason reason)
{
	const struct pmcx_msr_result failed = { .time = ktime_get_ns(), .reason = reason };
	struct watch *watch = post->watch;
	u32 step;

	hrtimer_cancel(&post->timer);
	post->running = false;
	for_each_step(step, watch, post->cpu) {
		*result_of(watch, step) = failed;
		advance(&watch->odometers[step], &failed);
	}
}

/* Replaces the values of a cancelled post with its reason. */
static void post_report(struct post *post)
{
	const u64 tick = post->tick ? max(post->tick, tick_at(post->watch, ktime_get_ns())) : 0;

	/* Readers spin while a sequence is odd. */
	preempt_disable();
	publish(post, tick);
	preempt_enable();
	post->tick = tick + 1;
}

/* Starts the timers, or makes them fit the machine again. */
void pmcx_posts_update(struct watch *watch, bool asleep)
{
	unsigned int cpu;

	for_each_cpu(cpu, watch->plan->cpus) {
		struct post *post = &watch->posts[cpu];

		if (post->running &&
		    (asleep || !cpu_online(cpu) || post->epoch != pmcx_cpu_epoch(cpu))) {
			post_cancel(post, PMCX_REASON_CPU_OFFLINE);
			watch->status |= asleep ? PMCX_COUNT_SUSPENDED : PMCX_COUNT_OFFLINE;
		}
	}
	if (asleep)
		return;

	on_each_cpu_mask(watch->plan->cpus, post_start, watch, true);
	for_each_cpu(cpu, watch->plan->cpus) {
		struct post *post = &watch->posts[cpu];

		if (post->running || post->offline)
			continue;
		post_cancel(post, PMCX_REASON_CPU_OFFLINE);
		post_report(post);
		post->offline = true;
		watch->status |= PMCX_COUNT_OFFLINE;
	}
}

void pmcx_posts_stop(struct watch *watch)
{
	unsigned int cpu;

	for_each_cpu(cpu, watch->plan->cpus) {
		post_cancel(&watch->posts[cpu], PMCX_REASON_REVOKED);
		if (watch->stream.state & PMCX_STREAM_REVOKED)
			post_report(&watch->posts[cpu]);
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
		const u64 mask = pmcx_step_counter_mask(&watch->plan->steps[step]);

		watch->odometers[step].mask = mask;
		post->wraps |= mask && mask != U64_MAX;
	}
}
