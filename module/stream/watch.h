/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_STREAM_WATCH_H
#define PMCX_STREAM_WATCH_H

#include <linux/hrtimer.h>

#include "core/power.h"
#include "msr/batch.h"
#include "stream/file.h"

/**
 * struct odometer - follows one step's register across wraps
 * @mask: its bits that count
 * @last: their value at the last read, if @primed
 * @total: how far they have gone
 * @primed: there has been no break since that read
 * @core: it is a counter of the core PMU
 * @flags: the PMCX_VALUE_* that no value has shown yet
 * @unsent: those of values that did not fit in the ring
 */
struct odometer {
	u64 mask;
	u64 last;
	u64 total;
	bool primed;
	bool core;
	u16 flags;
	u16 unsent;
};

/**
 * struct post - a watch on one CPU
 * @timer: pinned there
 * @watch: that it belongs to
 * @writer: its ring, or NULL
 * @tick: the next that is due
 * @stamp: the core PMU lease's, at the last read
 * @cost: of the last visit, in nanoseconds, if the watch has a quota
 * @cpu: where
 * @status: the PMCX_COUNT_* of its gaps; anyone may read this
 * @epoch: the CPU's, when the timer was started
 * @running: it has been started, and not cancelled
 * @offline: the latest values say so
 * @wraps: some register needs the guard
 * @core: some register is a counter of the core PMU
 * @booked: the timer is waiting for its turn
 * @ended: for good, and the latest values say so
 *
 * While @running, only the timer touches this, and the values of its steps.
 * Otherwise the stream's lock guards them.
 */
struct post {
	struct hrtimer timer;
	struct watch *watch;
	struct pmcx_writer *writer;
	u64 tick;
	u64 stamp;
	u64 cost;
	unsigned int cpu;
	u32 status;
	unsigned int epoch;
	bool running;
	bool offline;
	bool wraps;
	bool core;
	bool booked;
	bool ended;
} ____cacheline_aligned;

/**
 * struct watch - a batch on a timer
 * @stream: its rings and latest values
 * @batch: keeps @plan alive
 * @plan: what to read
 * @opener: the thread that opened it, if it has a quota
 * @power: restarts timers, once @posts is there
 * @start: the time of tick 0
 * @interval: between ticks
 * @status: PMCX_COUNT_*, under the stream's lock
 * @results: by index in the batch
 * @odometers: by step
 * @posts: by CPU
 */
struct watch {
	struct pmcx_stream stream;
	struct file *batch;
	const struct pmcx_plan *plan;
	struct task_struct *opener;
	struct pmcx_power_notifier power;
	u64 start;
	u64 interval;
	u32 status;
	void *results;
	struct odometer *odometers;
	struct post *posts;
};

bool pmcx_watch_may_use(const struct watch *watch, unsigned int cpu);

void pmcx_post_init(struct watch *watch, unsigned int cpu, struct pmcx_writer *writer);
void pmcx_posts_update(struct watch *watch, bool asleep);
void pmcx_posts_stop(struct watch *watch);

#endif
