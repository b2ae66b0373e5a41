// SPDX-License-Identifier: LGPL-2.1-or-later
/* Records as JSON lines. */
#include "common/json.h"
#include "record/record.h"

static const char *const modes[] = {
	[PMCX_MODE_USER] = "user",
	[PMCX_MODE_KERNEL] = "kernel",
	[PMCX_MODE_GUEST] = "guest",
	[PMCX_MODE_ENTRY] = "entry",
};

/* Adds to @json what is known of a place, and returns @json. */
static json_t *with_place(json_t *json, struct place place)
{
	json_object_update_new(json, json_pack("{so so so}",
					       "function", cli_json_text(symbol_name(place.symbol)),
					       "offset", cli_json_hex(place.offset),
					       "file", cli_json_text(place.symbol->file)));
	return json;
}

static json_t *end_of_branch(uint64_t address, const struct space *space)
{
	return with_place(json_pack("{so}", "ip", cli_json_hex(address)),
			  space_place(space, address));
}

static json_t *branch_json(const struct pmcx_branch *branch, const struct space *space)
{
	return json_pack("{so so sb sb}", "from", end_of_branch(branch->from, space),
			 "to", end_of_branch(branch->to, space),
			 "mispredicted", branch->flags & PMCX_BRANCH_MISPREDICTED,
			 "wrong_path", branch->flags & PMCX_BRANCH_WRONG_PATH);
}

static json_t *branches_of(const struct pmcx_sample *sample, const struct space *space)
{
	json_t *array = json_array();

	for (unsigned int i = 0; i < sample->nr_branches; i++)
		json_array_append_new(array, branch_json(&sample->branches[i], space));
	return array;
}

static void print_sample(FILE *file, const struct pmcx_sample *sample, const struct space *space)
{
	const char *mode = sample->mode < ARRAY_SIZE(modes) ? modes[sample->mode] : "unknown";
	json_t *json = json_pack("{ss sI si si si ss so}", "type", "sample",
				 "time", (json_int_t)sample->time, "cpu", sample->record.cpu,
				 "pid", sample->pid, "tid", sample->tid, "mode", mode,
				 "ip", cli_json_hex(sample->ip));

	with_place(json, sample_place(sample, space));
	if (sample->nr_branches)
		json_object_set_new(json, "branches", branches_of(sample, space));
	cli_json_print(file, json);
}

static void print_other(FILE *file, const struct pmcx_record *record)
{
	const struct pmcx_throttle *throttle = (const void *)record;
	const struct pmcx_lost *lost = (const void *)record;

	if (record->type == PMCX_RECORD_LOST)
		cli_json_print(file, json_pack("{ss sI ss}", "type", "lost",
					       "count", (json_int_t)lost->count, "cause",
					       lost->cause == PMCX_LOST_RING_FULL ? "ring full" :
										    "missed"));
	else if (record->type == PMCX_RECORD_THROTTLE)
		cli_json_print(file, json_pack("{ss sI si}", "type", "throttle",
					       "time", (json_int_t)throttle->time,
					       "cpu", record->cpu));
}

static void print_totals(FILE *file, const struct summary *summary)
{
	const struct pmcx_stream_totals *totals = &summary->totals;

	cli_json_print(file, json_pack("{ss so sI sI sI sI sI sI sI si}", "type", "totals",
				       "event", cli_json_text(summary->event),
				       "period", (json_int_t)summary->period,
				       "count", (json_int_t)totals->count.value,
				       "samples", (json_int_t)totals->written,
				       "lost", (json_int_t)totals->lost,
				       "throttled", (json_int_t)totals->throttled,
				       "time_enabled", (json_int_t)totals->count.time_enabled,
				       "time_counted", (json_int_t)totals->count.time_counted,
				       "status", totals->count.status));
}

const struct output json_output = {
	.sample = print_sample,
	.other = print_other,
	.end = print_totals,
};
