// SPDX-License-Identifier: LGPL-2.1-or-later
/* Records as JSON lines. */
#include <inttypes.h>

#include "common/cli.h"
#include "record/record.h"

static const char *const modes[] = {
	[PMCX_MODE_USER] = "user",
	[PMCX_MODE_KERNEL] = "kernel",
	[PMCX_MODE_GUEST] = "guest",
	[PMCX_MODE_ENTRY] = "entry",
};

/* Building an object for each address would not keep up with branch records. */
static const char *members_of(struct symbol *symbol)
{
	json_t *json;

	if (symbol->json)
		return symbol->json;
	json = json_pack("{so so}", "function", cli_json_text(symbol_name(symbol)),
			 "file", cli_json_text(symbol->file));
	symbol->json = cli_allocated(json_dumps(json, JSON_COMPACT | JSON_EMBED));
	json_decref(json);
	return symbol->json;
}

static void print_place(FILE *file, const char *before, uint64_t ip, struct place place)
{
	fprintf(file, "%s\"ip\":\"0x%" PRIx64 "\",%s,\"offset\":\"0x%" PRIx64 "\"", before, ip,
		members_of(place.symbol), place.offset);
}

static void print_branch(FILE *file, const struct pmcx_branch *branch, const struct space *space)
{
	print_place(file, "{\"from\":{", branch->from, space_place(space, branch->from));
	print_place(file, "},\"to\":{", branch->to, space_place(space, branch->to));
	fprintf(file, "},\"mispredicted\":%s,\"wrong_path\":%s}",
		branch->flags & PMCX_BRANCH_MISPREDICTED ? "true" : "false",
		branch->flags & PMCX_BRANCH_WRONG_PATH ? "true" : "false");
}

static void print_sample(FILE *file, const struct pmcx_sample *sample, const struct space *space)
{
	fprintf(file,
		"{\"type\":\"sample\",\"time\":%llu,\"cpu\":%u,\"pid\":%u,\"tid\":%u,\"mode\":\"%s\"",
		sample->time, sample->record.cpu, sample->pid, sample->tid,
		sample->mode < ARRAY_SIZE(modes) ? modes[sample->mode] : "unknown");
	print_place(file, ",", sample->ip, sample_place(sample, space));
	for (unsigned int i = 0; i < sample->nr_branches; i++) {
		fputs(i ? "," : ",\"branches\":[", file);
		print_branch(file, &sample->branches[i], space);
	}
	fputs(sample->nr_branches ? "]}\n" : "}\n", file);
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
