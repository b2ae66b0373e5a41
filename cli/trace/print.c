// SPDX-License-Identifier: LGPL-2.1-or-later
/* Showing an access to people, or as JSON. */
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "common/cli.h"
#include "common/symbols.h"
#include "trace.h"

#define TASK_NAME_MAX	16
#define TEXT_MAX	256

/* Its inode number, which the kernel keeps fixed. */
#define INITIAL_PID_NAMESPACE	0xeffffffc

static const char *const kinds[] = {
	[ACCESS_READ]		= "read",
	[ACCESS_WRITE]		= "write",
	[ACCESS_RESTORE]	= "restore",
	[ACCESS_DENIED]		= "denied",
	[ACCESS_LOST]		= "lost",
};

static const char *saved_name(const char *tasks, int pid, char name[TASK_NAME_MAX])
{
	const char *line = tasks;
	char *end;

	while (*line) {
		const char *next = strchrnul(line, '\n');

		if (strtol(line, &end, 10) == pid && *end++ == ' ') {
			snprintf(name, TASK_NAME_MAX, "%.*s", (int)(next - end), end);
			return name;
		}
		line = next + !!*next;
	}
	return NULL;
}

/* Events have the PIDs of the initial namespace, so only its /proc will do. */
static const char *running_name(int pid, char name[TASK_NAME_MAX])
{
	struct stat namespace;
	char path[32];
	size_t length;
	FILE *file;

	if (stat("/proc/self/ns/pid", &namespace) || namespace.st_ino != INITIAL_PID_NAMESPACE)
		return NULL;
	sprintf(path, "/proc/%d/comm", pid);
	file = fopen(path, "re");
	if (!file)
		return NULL;
	length = fread(name, 1, TASK_NAME_MAX, file);
	fclose(file);
	if (!length)
		return NULL;
	name[length - 1] = '\0';
	return name;
}

static const char *task_name(const char *tasks, int pid, char name[TASK_NAME_MAX])
{
	if (!pid)
		return "idle";
	return saved_name(tasks, pid, name) ?: running_name(pid, name) ?: "?";
}

static const char *frame_name(uint64_t address, char text[TEXT_MAX])
{
	/* A return address may be the first byte of the next function. */
	const struct place place = kernel_place(address - 1);

	if (place.symbol->start)
		snprintf(text, TEXT_MAX, "%s+%#" PRIx64, place.symbol->name, place.offset + 1);
	else
		snprintf(text, TEXT_MAX, "%#" PRIx64, address);
	return text;
}

/* The event lacks the refusal's detail, which these two sentences would need. */
static const char *reason_text(uint32_t reason, char text[TEXT_MAX])
{
	if (reason == PMCX_REASON_HELD)
		return "held by another process; see: pmcx info";
	if (reason == PMCX_REASON_OUTSIDE_MASK)
		return "bits outside the allowed mask";
	if (reason == PMCX_REASON_NO_PRIVILEGE)
		return "no privilege";
	return pmcx_refusal_text(&(struct pmcx_refusal){ .reason = reason }, text, TEXT_MAX);
}

static bool has_value(const struct access *access)
{
	return access->kind != ACCESS_DENIED && !(access->faulted && access->kind == ACCESS_READ);
}

static bool has_old(const struct access *access)
{
	return access->by_pmcx && access->kind == ACCESS_WRITE;
}

static void print_outcome(const struct access *access)
{
	char text[TEXT_MAX];

	if (has_value(access)) {
		printf(" = 0x%" PRIx64, access->value);
		cli_print_fields(stdout, access->msr, access->value);
	}
	if (has_old(access))
		printf(" (was 0x%" PRIx64 ")", access->old);
	if (access->skipped)
		printf(" (left %#" PRIx64 ", which someone else changed)", access->skipped);
	if (access->faulted)
		fputs(" (faulted)", stdout);
	if (access->kind == ACCESS_DENIED)
		printf(": %s", reason_text(access->reason, text));
}

void print_access(const struct access *access, const char *tasks)
{
	char text[TEXT_MAX];
	int width;

	printf("%5" PRIu64 ".%06" PRIu64 "  CPU %-3d ", access->time / 1000000000,
	       access->time % 1000000000 / 1000, access->cpu);
	if (access->kind == ACCESS_LOST) {
		printf(access->value ? "LOST %" PRIu64 " events" : "LOST events", access->value);
		puts("; name fewer registers");
		return;
	}

	if (access->pid == NO_PID) {
		width = printf("(interrupt)");
	} else {
		width = cli_print_text(stdout, task_name(tasks, access->pid, text));
		width += printf("/%d", access->pid);
	}
	printf("%*s %-6s %-7s %s", width < 20 ? 20 - width : 0, "",
	       access->by_pmcx ? "pmcx" : "kernel", kinds[access->kind],
	       pmcx_register_name(access->msr, text));
	print_outcome(access);
	putchar('\n');
	for (const uint64_t *frame = access->stack; frame && *frame; frame++)
		printf("\t%s\n", frame_name(*frame, text));
}

static json_t *stack_json(const uint64_t *frame)
{
	json_t *frames = frame ? json_array() : NULL;
	char text[TEXT_MAX];

	for (; frame && *frame; frame++)
		json_array_append_new(frames, cli_json_text(frame_name(*frame, text)));
	return frames;
}

static json_t *details(const struct access *a, const char *tasks)
{
	char task[TASK_NAME_MAX], name[PMCX_REGISTER_NAME_MAX], text[TEXT_MAX];
	const bool known = a->pid != NO_PID;

	return json_pack("{so? so? ss ss so so* so* so* so* so* ss* so*}",
			 "pid", known ? json_integer(a->pid) : NULL,
			 "task", known ? cli_json_text(task_name(tasks, a->pid, task)) : NULL,
			 "by", a->by_pmcx ? "pmcx" : "kernel",
			 "register", pmcx_register_name(a->msr, name),
			 "msr", cli_json_hex(a->msr),
			 "value", has_value(a) ? cli_json_hex(a->value) : NULL,
			 "fields", has_value(a) ? cli_json_fields(a->msr, a->value) : NULL,
			 "old", has_old(a) ? cli_json_hex(a->old) : NULL,
			 "skipped", a->skipped ? cli_json_hex(a->skipped) : NULL,
			 "faulted", a->faulted ? json_true() : NULL,
			 "reason", a->kind == ACCESS_DENIED ? reason_text(a->reason, text) : NULL,
			 "stack", stack_json(a->stack));
}

void print_access_json(const struct access *access, const char *tasks)
{
	json_t *json = json_pack("{sf si ss}", "time", (double)access->time / 1e9,
				 "cpu", access->cpu, "access", kinds[access->kind]);

	if (access->kind != ACCESS_LOST)
		json_object_update_new(json, details(access, tasks));
	else if (access->value)
		json_object_set_new(json, "events", json_integer((json_int_t)access->value));
	cli_json_print(stdout, json);
}
