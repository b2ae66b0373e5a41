// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Counting with counter sets. Each target has one for each {group}, so that a
 * group gets the pool's counters first, and one for its other events. Uncore
 * events are in a set of CPUs, whatever the target. What one set cannot hold
 * goes into a further one.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/cli.h"
#include "stat.h"

/* Events of one kind share their sets. Any other kind is a group's number, or 0 for :D. */
#define KIND_LOOSE	UINT_MAX
#define KIND_UNCORE	(UINT_MAX - 1)

struct set {
	struct pmcx_set *set;	/* NULL if the CPU has none of the events */
	struct pmcx_set_options options;
	unsigned int target;
	unsigned int nr_events;
	unsigned int events[PMCX_MAX_EVENTS];	/* places in the session; unsupported ones too */
};

static struct set *sets;
static unsigned int nr_sets;

/* As in perf, a name is relative to where cgroup v2 is mounted. A whole path is good too. */
static int open_cgroup(const char *name)
{
	const char *top = cli_check_ptr((void *)cli_cgroup_mount());
	char path[PATH_MAX];
	int fd;

	if (snprintf(path, sizeof(path), "%s/%s", top, name) >= (int)sizeof(path))
		cli_die("a cgroup's path is past the limit of %d bytes", PATH_MAX);

	fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 && errno == ENOENT && *name == '/')
		fd = open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		cli_die("cannot open cgroup %s in %s: %m", name, top);
	return fd;
}

/* Returns the set's events that the CPU has, by their places in the session. */
static unsigned int list_events(const struct session *session, const struct set *set,
				unsigned int *places)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < set->nr_events; i++)
		if (!session->unsupported[set->events[i]])
			places[count++] = set->events[i];
	return count;
}

/* For a refusal of the set as a whole. */
static void __noreturn die_of_scope(const struct session *session, const struct set *set)
{
	const char *target = session->options.targets[set->target];

	if (set->options.scope != session->options.scope)
		cli_die("%s: an uncore event counts the whole machine: %s",
			info_at(session, set->events[0])->name, pmcx_error());
	if (target)
		cli_die("%s %s: %s", set->options.scope == PMCX_SCOPE_CGROUP ? "cgroup" : "PID",
			target, pmcx_error());
	cli_die("%s", pmcx_error());
}

/* Like perf, goes on without an event that the CPU lacks, unless that was the last. */
static void handle_refusal(struct session *session, const struct set *set,
			   const unsigned int *places)
{
	const struct pmcx_refusal *why = pmcx_last_refusal();

	if (why->index >= set->options.nr_events)
		die_of_scope(session, set);
	session->unsupported[places[why->index]] = true;
	if (why->reason != PMCX_REASON_BAD_EVENT || why->detail ||
	    ++session->nr_unsupported == session->nr_events)
		cli_die("%s: %s", info_at(session, places[why->index])->name, pmcx_error());
}

static void add_set(struct session *session, struct set set)
{
	struct pmcx_event events[PMCX_MAX_EVENTS];
	unsigned int places[PMCX_MAX_EVENTS];

	if (!set.nr_events)
		return;
	set.options.size = sizeof(set.options);
	set.options.events = events;
	while (!set.set && (set.options.nr_events = list_events(session, &set, places))) {
		for (unsigned int i = 0; i < set.options.nr_events; i++)
			events[i] = *event_at(session, places[i]);
		set.set = pmcx_set_open(session->dev, &set.options);
		if (!set.set)
			handle_refusal(session, &set, places);
	}
	set.options.events = NULL;

	sets = cli_allocated(reallocarray(sets, nr_sets + 1, sizeof(*sets)));
	sets[nr_sets++] = set;
}

static unsigned int kind_of(const struct pmcx_event_info *info)
{
	if (info->flags & PMCX_EVENT_UNCORE)
		return KIND_UNCORE;
	return info->flags & PMCX_EVENT_TOGETHER ? info->group : KIND_LOOSE;
}

/* As many sets like @set as the events of that @kind need. */
static void add_sets(struct session *session, struct set set, unsigned int kind)
{
	for (unsigned int event = 0; event < session->nr_events; event++) {
		if (kind_of(info_at(session, event)) != kind)
			continue;
		if (set.nr_events == PMCX_MAX_EVENTS) {
			add_set(session, set);
			set.nr_events = 0;
		}
		set.events[set.nr_events++] = event;
	}
	add_set(session, set);
}

static void add_target(struct session *session, struct set set)
{
	unsigned int last_group = 0;

	for (unsigned int event = 0; event < session->nr_events; event++)
		last_group = MAX(last_group, info_at(session, event)->group);
	for (unsigned int group = 0; group <= last_group; group++)
		add_sets(session, set, group);
	add_sets(session, set, KIND_LOOSE);
}

static void open_sets(struct session *session, pid_t child)
{
	const struct options *options = &session->options;
	const bool cgroups = options->scope == PMCX_SCOPE_CGROUP;
	struct set set = {
		.options.flags = PMCX_SET_STOPPED,
		.options.scope = options->scope,
		.options.cpus = options->cpu_list ? &options->cpus : NULL,
	};
	struct set uncore = set;

	if (cgroups)
		set.options.flags |= PMCX_SET_BY_PATH;
	for (; set.target < options->nr_targets; set.target++) {
		set.options.target = cgroups ? open_cgroup(options->targets[set.target]) :
					       options->pids[set.target];
		add_target(session, set);
		if (cgroups)
			close(set.options.target);
	}
	if (!options->nr_targets) {
		if (options->scope == PMCX_SCOPE_PROCESS) {
			set.options.flags = PMCX_SET_ON_EXEC;
			set.options.target = child;
		}
		add_target(session, set);
	}

	uncore.options.scope = PMCX_SCOPE_CPUS;
	if (options->scope != PMCX_SCOPE_CPUS)
		uncore.options.cpus = NULL;
	add_sets(session, uncore, KIND_UNCORE);
}

static void start_sets(void)
{
	for (const struct set *set = sets; set < sets + nr_sets; set++)
		if (set->set && set->options.flags & PMCX_SET_STOPPED)
			cli_check(pmcx_set_start(set->set));
}

static void stop_sets(void)
{
	for (const struct set *set = sets; set < sets + nr_sets; set++)
		if (set->set && set->options.flags & PMCX_SET_STOPPED)
			cli_check(pmcx_set_stop(set->set));
}

static void store(const struct session *session, const struct set *set, struct row *row,
		  const struct pmcx_count *count)
{
	static const struct pmcx_count none;

	for (unsigned int i = 0; i < set->nr_events; i++)
		row_event_add(&row->events[set->events[i]],
			      session->unsupported[set->events[i]] ? &none : count++);
}

static unsigned int depth_of(const struct pmcx_table *table, unsigned int index)
{
	unsigned int depth = 0;

	for (; index; index = table->rows[index].parent)
		depth++;
	return depth;
}

static char *cgroup_path(const char *top, const struct pmcx_table *table, unsigned int index)
{
	int length = strlen(top);
	char path[PATH_MAX];

	while (index && length && top[length - 1] == '/')
		length--;
	/* No true path has two slashes in a row. */
	if (pmcx_table_path(table, index, path, sizeof(path)) < 0)
		snprintf(path, sizeof(path), "//%llu", table->rows[index].id);
	return cli_format("%.*s%s", length, top, path);
}

static struct row *cgroup_row(struct session *session, const struct set *set,
			      const struct pmcx_table *table, unsigned int index)
{
	const char *top = session->options.targets[set->target];
	struct row *row;

	/* Each run has its own sets, and may have made the cgroup anew. */
	if (session->options.repeats > 1)
		return row_find_path(session, set->target, cgroup_path(top, table, index));

	row = row_find(session, set->target, table->rows[index].id);
	if (!row->cgroup)
		row->cgroup = cgroup_path(top, table, index);
	return row;
}

static void read_cgroups(struct session *session, const struct set *set)
{
	const struct pmcx_table *table = pmcx_set_table(set->set);
	const unsigned int deepest = session->options.depth;

	cli_check_ptr((void *)table);
	for (unsigned int i = 0; i < table->nr_rows; i++) {
		const unsigned int depth = deepest == UINT_MAX ? 0 : depth_of(table, i);
		struct row *row;

		if (depth > deepest)
			continue;
		row = cgroup_row(session, set, table, i);
		row->below_target = i;
		row->has_unlisted |= table->rows[i].flags & PMCX_ROW_UNLISTED && depth < deepest;
		row->reported = true;
		store(session, set, row, &table->counts[i * table->nr_events]);
	}
}

static void read_cpus(struct session *session, const struct set *set)
{
	const struct pmcx_table *table = pmcx_set_table(set->set);

	cli_check_ptr((void *)table);
	for (unsigned int i = 1; i < table->nr_rows; i++) {
		struct row *row = row_find(session, 0, table->rows[i].id);

		row->cpu = table->rows[i].id;
		store(session, set, row, &table->counts[i * table->nr_events]);
	}
}

static void read_sets(struct session *session)
{
	for (const struct set *set = sets; set < sets + nr_sets; set++) {
		struct pmcx_count counts[PMCX_MAX_EVENTS] = {};

		if (set->set && set->options.scope == PMCX_SCOPE_CGROUP) {
			read_cgroups(session, set);
		} else if (set->set && session->options.per_cpu) {
			read_cpus(session, set);
		} else {
			if (set->set)
				cli_check(pmcx_set_read(set->set, counts));
			store(session, set, row_find(session, 0, ROW_WHOLE), counts);
		}
	}
}

static void close_sets(void)
{
	while (nr_sets)
		if (sets[--nr_sets].set)
			pmcx_set_close(sets[nr_sets].set);
}

const struct counting set_counting = {
	.open = open_sets,
	.start = start_sets,
	.stop = stop_sets,
	.read = read_sets,
	.close = close_sets,
};
