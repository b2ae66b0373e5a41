/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_STREAM_SAMPLE_H
#define PMCX_STREAM_SAMPLE_H

#include <linux/perf_event.h>

#include "stream/ring.h"

/**
 * struct pmcx_sink - where the overflows of a sampler's counters go
 * @open: overflows become samples
 * @kernel: samples may have kernel addresses
 * @guests: the counters run in guests too
 * @extras: there are branches or spaces, or PIDs need translating
 * @max_branches: in a sample
 * @max_size: of a sample
 * @pid_ns: the opener's
 * @writer_of: each CPU's ring, or NULL; for a thread they are all the same
 * @writers: the stream's
 * @spaces: NULL without PMCX_SAMPLE_MAPS
 * @throttled: how often
 *
 * Only @open and @throttled change while there are counters.
 */
struct pmcx_sink {
	bool open;
	bool kernel;
	bool guests;
	bool extras;
	u32 max_branches;
	u32 max_size;
	struct pid_namespace *pid_ns;
	struct pmcx_writer **writer_of;
	struct pmcx_writer *writers;
	struct pmcx_spaces *spaces;
	atomic64_t throttled;
};

/* The handler of a counter whose context is a sink. */
void pmcx_sink_overflow(struct perf_event *event, struct perf_sample_data *data,
			struct pt_regs *regs);

#endif
