/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the files of pmcx stat share. */
#ifndef CLI_STAT_H
#define CLI_STAT_H

#include <pmcx/events.h>
#include <poll.h>

#include "common/cli.h"

#define TARGETS_MAX	256

enum format {
	FORMAT_TABLE,
	FORMAT_CSV,
	FORMAT_JSON,
};

struct options {
	const char **lists;			/* of each -e */
	unsigned int nr_lists;
	unsigned int detail;
	enum pmcx_scope scope;
	const char *targets[TARGETS_MAX];	/* PIDs or cgroups */
	pid_t pids[TARGETS_MAX];
	unsigned int nr_targets;
	const char *cpu_list;
	struct pmcx_cpus cpus;
	char **command;				/* or NULL */
	uint64_t interval, timeout;		/* in nanoseconds, or 0 */
	uint64_t interval_count;
	unsigned int repeats;
	unsigned int depth;
	bool per_cpu, raw, no_scale, no_big_num, append;
	enum format format;
	const char *separator;
	const char *output;
	int output_fd;
};

/* What is shown for one name in one row: the mean of some runs, or one interval. */
struct figure {
	long double value;	/* holds 64 bits exactly */
	long double squares;	/* of the deviations from @value, summed */
	uint64_t enabled, counted;	/* summed */
	unsigned int runs;	/* 0 if the row has no such figure */
	unsigned int marks;
};

/* Of events that share a name, the first has the figure. */
struct row_event {
	struct pmcx_count now, before;
	bool present;
	struct figure figure;
};

#define ROW_WHOLE	UINT64_MAX

/* All that is counted, or a CPU, or a cgroup. */
struct row {
	struct row *next;
	unsigned int target;
	uint64_t id;
	int cpu;		/* or -1 */
	char *cgroup;		/* or NULL */
	bool below_target;
	bool has_unlisted;	/* cgroups below it lack the rows that they should have */
	bool reported;		/* by a set, in the latest reading */
	struct row_event events[];
};

struct session {
	struct options options;
	int dev;
	struct pmcx_info info;
	struct pmcx_events *events;
	unsigned int nr_events;
	unsigned int nr_named;	/* the first events, which were asked for by name */
	bool *unsupported;	/* by event */
	unsigned int nr_unsupported;
	struct row *rows;
	struct figure elapsed, user, system;	/* in seconds */
	FILE *out;
	unsigned int reports, marks_shown;
};

/* A way to count. Each call dies if it fails. */
struct counting {
	void (*open)(struct session *session, pid_t child);
	void (*start)(void);
	void (*stop)(void);
	void (*read)(struct session *session);
	void (*close)(void);
	/* Optional: cli_poll(), which may return 0 early after looking after the counters. */
	int (*poll)(struct pollfd *fds, nfds_t count, const struct timespec *timeout);
};

extern const struct counting set_counting, raw_counting;

static inline const struct pmcx_event *event_at(const struct session *session, unsigned int event)
{
	return &pmcx_events_array(session->events)[event];
}

static inline const struct pmcx_event_info *info_at(const struct session *session,
						    unsigned int event)
{
	return pmcx_events_info(session->events, event);
}

static inline bool has_value(const struct figure *figure)
{
	return figure->runs && !(figure->marks & (MARK_UNSUPPORTED | MARK_NOT_COUNTED));
}

/* derive.c */
struct derived {
	double value;
	const char *unit;	/* NULL if there is none */
	unsigned int marks;	/* of the other count that it rests on */
};

bool is_clock(const struct pmcx_event *event);
struct derived derive(const struct session *session, const struct row *row, unsigned int index);

/* events.c */
void choose_events(struct session *session);

/* figures.c */
void figure_add(struct figure *figure, long double value);
double figure_spread(const struct figure *figure);
void figures_update(struct session *session);

/* options.c */
void parse_options(struct options *options, int argc, char **argv);

/* print.c */
void print_open(struct session *session);
void print_interval(struct session *session, double time);
void print_summary(struct session *session);

/* rows.c */
struct row *row_find(struct session *session, unsigned int target, uint64_t id);
struct row *row_find_path(struct session *session, unsigned int target, char *path);
void row_event_add(struct row_event *entry, const struct pmcx_count *count);
void rows_restart(struct session *session);
void rows_next_interval(struct session *session);

#endif
