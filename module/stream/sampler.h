/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_STREAM_SAMPLER_H
#define PMCX_STREAM_SAMPLER_H

#include "counter/event.h"
#include "power.h"
#include "counter/roster.h"
#include "counter/target.h"
#include "file.h"
#include "sample.h"

/**
 * struct sampler - under the stream's lock, once it follows CPUs or is published
 * @sink: the context of its counters
 * @stream: its rings
 * @target: whose events
 * @roster: the target's tasks, if @has_roster
 * @power: for the target's CPUs, if @has_power
 * @has_target: @target has been set up
 * @has_roster: likewise
 * @has_power: likewise
 * @specs: the encodings of its event
 * @nr_specs: how many
 * @flags: PMCX_SAMPLE_*
 * @rights: the PMCX_RIGHT_* that the event and its addresses need
 * @period: of each counter
 * @counters: those that it has now
 * @covered: the CPUs that have some
 * @past: what those counted that have gone, and all PMCX_COUNT_* marks
 * @why: the request's refusal, while it is being opened
 */
struct sampler {
	struct pmcx_sink sink;
	struct pmcx_stream stream;
	struct pmcx_target target;
	struct pmcx_roster roster;
	struct pmcx_power_watch power;
	bool has_target, has_roster, has_power;
	struct pmcx_spec specs[PMCX_MAX_SAMPLED];
	unsigned int nr_specs;
	u32 flags;
	u32 rights;
	u64 period;
	struct list_head counters;
	cpumask_var_t covered;
	struct pmcx_count past;
	struct pmcx_refusal *why;
};

int pmcx_counters_start(struct sampler *sampler);
void pmcx_counters_read(const struct sampler *sampler, struct pmcx_count *count);
void pmcx_counters_stop(struct sampler *sampler);
void pmcx_counters_free(struct sampler *sampler);

#endif
