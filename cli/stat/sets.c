// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Counting with counter sets. Each target has one for its events, which the module lets
 * take turns, and before that one for any with :D, which so come first to the counters.
 * Events that the pool would refuse have another. Uncore events are in a set of CPUs,
 * whatever the target. What one set cannot hold goes into a further one.
 */
#include <linux/perf_event.h>
#include <sys/resource.h>

#include "common/job.h"
#include "sets.h"

/* How often to start again because threads began while their process's were being opened. */
#define THREAD_TRIES	8

#define INTEL_ANY_THREAD	(1ULL << 21)

enum kind {
	KIND_PINNED,
	KIND_CORE,
	KIND_UNPOOLED,
	KIND_UNCORE,
};

static struct set *sets;
static size_t nr_sets, room_for_sets;
static struct rlimit usual_files;

/* Fills in the options with the events that the CPU has. @places gets theirs in the session. */
static void list_events(const struct session *session, struct set *set, struct pmcx_event *events,
			unsigned int *places)
{
	unsigned int count = 0, group = 0;

	set->options.grouped = 0;
	for (unsigned int i = 0; i < set->nr_events; i++) {
		const struct event_state *state = &session->states[set->events[i]];

		if (state->unsupported)
			continue;
		if (group && state->group == group)
			set->options.grouped |= 1ULL << count;
		group = state->group;
		events[count] = *event_at(session, set->events[i]);
		places[count++] = set->events[i];
	}
	set->options.size = sizeof(set->options);
	set->options.events = events;
	set->options.nr_events = count;
}

/* For a refusal of the set as a whole. */
static void __noreturn die_of_scope(const struct session *session, const struct set *set)
{
	const struct options *options = &session->options;

	if (set->options.scope != options->scope)
		cli_die("%s: an uncore event counts the whole machine: %s",
			info_at(session, set->events[0])->name, pmcx_error());
	if (options->scope == PMCX_SCOPE_CGROUP)
		cli_die("cgroup %s: %s", options->targets[set->target], pmcx_error());
	if (options->nr_targets)
		cli_die("%s %d: %s", set->options.flags & PMCX_SET_TID ? "TID" : "PID",
			set->options.target, pmcx_error());
	cli_die("%s", pmcx_error());
}

/* Like perf, goes on without an event that the CPU lacks, unless that was the last. */
static void handle_refusal(struct session *session, const struct set *set,
			   const unsigned int *places)
{
	const struct pmcx_refusal *why = pmcx_last_refusal();

	if (why->index >= set->options.nr_events)
		die_of_scope(session, set);
	session->states[places[why->index]].unsupported = true;
	if (why->reason != PMCX_REASON_BAD_EVENT || why->detail ||
	    ++session->nr_unsupported == session->nr_events)
		cli_die("%s: %s", info_at(session, places[why->index])->name, pmcx_error());
}

/* Returns false if --exact has made the pass smaller. */
static bool add_set(struct session *session, struct set set)
{
	struct pmcx_event events[PMCX_MAX_EVENTS];
	unsigned int places[PMCX_MAX_EVENTS];

	for (;;) {
		uint32_t reason;

		list_events(session, &set, events, places);
		if (set.options.nr_events)
			set.set = pmcx_set_open(session->dev, &set.options);
		if (set.set || !set.options.nr_events)
			break;

		reason = pmcx_last_refusal()->reason;
		/* A thread may end after it was listed. */
		if (reason == PMCX_REASON_NO_PROCESS && session->options.per == PER_THREAD &&
		    session->options.target_option == 'p')
			return true;
		if (reason == PMCX_REASON_NO_COUNTER && session->options.exact &&
		    set.options.flags & PMCX_SET_POOL_ONLY && exact_postpone(session))
			return false;
		/* Ordinary counters may still count a task exactly. */
		if ((reason == PMCX_REASON_NO_COUNTER || reason == PMCX_REASON_KERNEL_LACKS) &&
		    set.options.flags & PMCX_SET_POOL_ONLY &&
		    set.options.scope == PMCX_SCOPE_PROCESS) {
			set.options.flags &= ~PMCX_SET_POOL_ONLY;
			continue;
		}
		handle_refusal(session, &set, places);
	}
	set.options.events = NULL;
	set.started = !(set.options.flags & PMCX_SET_STOPPED);
	sets = cli_grow(sets, nr_sets, &room_for_sets, sizeof(*sets));
	sets[nr_sets++] = set;
	return true;
}

/* Intel counts its last-level cache and its nodes through an offcore response register. */
static bool needs_more_than_a_counter(const struct pmcx_event *event)
{
	const uint8_t cache = event->config;

	if (event->type == PERF_TYPE_HW_CACHE)
		return cache == PERF_COUNT_HW_CACHE_LL || cache == PERF_COUNT_HW_CACHE_NODE;
	return event->config1 || event->config & INTEL_ANY_THREAD;
}

/* The pool takes no such event from a plain user, and would then refuse the whole set. */
static bool is_unpooled(const struct session *session, unsigned int event)
{
	const unsigned int group = session->states[event].group;
	bool found;

	if (session->info.vendor != PMCX_VENDOR_INTEL || session->info.rights & PMCX_RIGHT_SYSTEM)
		return false;
	while (group && event && session->states[event - 1].group == group)
		event--;
	do
		found = needs_more_than_a_counter(event_at(session, event));
	while (!found && group && session->states[++event].group == group);
	return found;
}

static enum kind kind_of(const struct session *session, unsigned int event)
{
	const struct pmcx_event_info *info = info_at(session, event);

	if (info->flags & PMCX_EVENT_UNCORE)
		return KIND_UNCORE;
	if (is_unpooled(session, event))
		return KIND_UNPOOLED;
	return info->flags & PMCX_EVENT_TOGETHER && !info->group ? KIND_PINNED : KIND_CORE;
}

/* Whether @event must go into a further set, with its group if it starts one. */
static bool is_full(const struct session *session, const struct set *set, unsigned int event)
{
	const unsigned int group = session->states[event].group;
	unsigned int end = event + 1;

	if (!set->nr_events)
		return false;
	if (group && group != session->states[set->events[set->nr_events - 1]].group)
		while (session->states[end].group == group)
			end++;
	return set->nr_events + end - event > PMCX_MAX_EVENTS;
}

/* Being the oldest is enough for :D, unless the set has tasks, which may sleep. */
static bool must_keep_counters(const struct session *session, const struct set *set, enum kind kind)
{
	if (session->options.exact)
		return kind != KIND_UNCORE;
	return kind == KIND_PINNED && set->options.scope == PMCX_SCOPE_PROCESS;
}

/* As many sets like @set as the events of that @kind need. */
static bool add_sets(struct session *session, struct set set, enum kind kind)
{
	if (must_keep_counters(session, &set, kind) && session->info.rights & PMCX_RIGHT_SYSTEM)
		set.options.flags |= PMCX_SET_POOL_ONLY;
	for (unsigned int event = 0; event < session->nr_events; event++) {
		if (kind_of(session, event) != kind || !in_this_pass(session, event))
			continue;
		if (is_full(session, &set, event)) {
			if (!add_set(session, set))
				return false;
			set.nr_events = 0;
		}
		set.events[set.nr_events++] = event;
	}
	return !set.nr_events || add_set(session, set);
}

static bool add_target(struct session *session, struct set set, int target)
{
	set.options.target = target;
	/* While the thread is there to tell its name. */
	if (session->options.per == PER_THREAD)
		row_of_task(session, target);
	return add_sets(session, set, KIND_PINNED) && add_sets(session, set, KIND_CORE) &&
	       add_sets(session, set, KIND_UNPOOLED);
}

static bool add_cgroups(struct session *session, struct set set)
{
	bool done = true;

	set.options.flags |= PMCX_SET_BY_PATH;
	for (; done && set.target < session->options.nr_targets; set.target++) {
		const int fd = cli_cgroup_open(session->options.targets[set.target]);

		done = add_target(session, set, fd);
		close(fd);
	}
	return done;
}

static bool add_tasks(struct session *session, struct set set, const pid_t *ids, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!add_target(session, set, ids[i]))
			return false;
	return true;
}

static void close_all(void)
{
	while (nr_sets)
		pmcx_set_close(sets[--nr_sets].set);
}

/* A thread that began meanwhile is in its creator's set or in none, and nothing tells which. */
static bool add_each_thread(struct session *session, struct set set)
{
	const struct options *options = &session->options;

	/* A process may have more threads than the usual limit has descriptors. */
	if (!getrlimit(RLIMIT_NOFILE, &usual_files)) {
		const struct rlimit most = { usual_files.rlim_max, usual_files.rlim_max };

		setrlimit(RLIMIT_NOFILE, &most);
	}
	set.options.flags |= PMCX_SET_TID;
	for (unsigned int tries = 1;; tries++) {
		const struct threads threads = threads_list(options);
		const bool done = add_tasks(session, set, threads.ids, threads.count);
		const bool born = done && threads_were_born(options, &threads);

		free(threads.ids);
		for (size_t i = 0; born && i < nr_sets; i++)
			sets[i].marks = PMCX_COUNT_MISSED;
		if (!born || tries == THREAD_TRIES)
			return done;
		close_all();
	}
}

static bool add_targets(struct session *session, pid_t child)
{
	const struct options *options = &session->options;
	struct set set = {
		.options.flags = PMCX_SET_STOPPED,
		.options.scope = options->scope,
		.options.cpus = options->cpu_list ? &options->cpus : NULL,
	};

	if (options->scope == PMCX_SCOPE_CGROUP)
		return add_cgroups(session, set);
	if (options->scope == PMCX_SCOPE_CPUS)
		return add_target(session, set, 0);
	if (!options->nr_targets) {
		if (!options->delay)
			set.options.flags ^= PMCX_SET_STOPPED | PMCX_SET_ON_EXEC;
		return add_target(session, set, child);
	}
	if (options->target_option == 't')
		set.options.flags |= PMCX_SET_TID;
	else if (options->per == PER_THREAD)
		return add_each_thread(session, set);
	return add_tasks(session, set, options->pids, options->nr_targets);
}

static void close_sets(void)
{
	close_all();
	if (usual_files.rlim_max)
		setrlimit(RLIMIT_NOFILE, &usual_files);
}

static void open_sets(struct session *session, pid_t child)
{
	const struct options *options = &session->options;
	const bool on_some = options->scope == PMCX_SCOPE_CPUS && options->cpu_list;
	const struct set uncore = {
		.options.flags = PMCX_SET_STOPPED,
		.options.scope = PMCX_SCOPE_CPUS,
		.options.cpus = on_some ? &options->cpus : NULL,
	};

	while (!add_targets(session, child))
		close_sets();
	add_sets(session, uncore, KIND_UNCORE);
}

/* A descriptor that hangs up when the thread and all that it started have ended; or -1. */
int set_of_task(pid_t id)
{
	for (const struct set *set = sets; set < sets + nr_sets; set++)
		if (set->set && set->options.target == id)
			return pmcx_set_fd(set->set);
	return -1;
}

static void switch_sets(bool on)
{
	for (struct set *set = sets; set < sets + nr_sets; set++) {
		if (set->set && set->started != on)
			cli_check(on ? pmcx_set_start(set->set) : pmcx_set_stop(set->set));
		set->started = on;
	}
}

static void read_sets(struct session *session)
{
	for (const struct set *set = sets; set < sets + nr_sets; set++)
		set_read(session, set);
}

const struct counting set_counting = {
	.open = open_sets,
	.enable = switch_sets,
	.read = read_sets,
	.close = close_sets,
};
