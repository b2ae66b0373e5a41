// SPDX-License-Identifier: LGPL-2.1-or-later
/* pmcx stat: when counting starts, is shown, and ends. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "commands.h"
#include "common/cli.h"
#include "stat.h"

#define NEVER	UINT64_MAX

struct run {
	const struct counting *counting;
	struct cli_child child;
	struct pollfd awaited[TARGETS_MAX];	/* the processes whose exit ends the run */
	unsigned int nr_awaited;
	uint64_t started, shown;
	bool discarded;				/* cut short, so it is in no mean with whole runs */
};

static void await(struct run *run, pid_t pid)
{
	const int fd = syscall(SYS_pidfd_open, pid, 0);

	if (fd < 0 && (errno == EINVAL || errno == ENOENT))
		cli_die("PID %d is a thread; give its process's, the Tgid in /proc/%d/status", pid,
			pid);
	if (fd < 0)
		cli_die("PID %d: %m", pid);
	run->awaited[run->nr_awaited++] = (struct pollfd){ .fd = fd, .events = POLLIN };
}

static void forget_exited(struct run *run)
{
	for (unsigned int i = run->nr_awaited; i--;) {
		if (run->awaited[i].revents) {
			close(run->awaited[i].fd);
			run->awaited[i] = run->awaited[--run->nr_awaited];
		}
	}
}

/* Returns false if the run ends first. A command decides for itself what a signal means. */
static bool wait_until(struct run *run, uint64_t deadline)
{
	const bool awaiting = run->nr_awaited;

	for (uint64_t time = cli_now(); time < deadline; time = cli_now()) {
		const struct timespec left = cli_timespec(deadline - time);

		if ((run->counting->poll ?: cli_poll)(run->awaited, run->nr_awaited, &left) > 0)
			forget_exited(run);
		if ((awaiting && !run->nr_awaited) || (!run->child.pid && cli_child_interrupted()))
			return false;
	}
	return true;
}

static void take_reading(struct session *session, struct run *run, uint64_t time)
{
	run->counting->read(session);
	figure_add(&session->elapsed, (long double)(time - run->shown) / NSEC_PER_SEC);
	figures_update(session);
	run->shown = time;
	if (!session->options.interval)
		return;

	print_interval(session, (double)(time - run->started) / NSEC_PER_SEC);
	rows_next_interval(session);
	session->elapsed = (struct figure){};
}

/* Shows every interval but the last. Returns true if time is up. */
static bool follow(struct session *session, struct run *run)
{
	const struct options *options = &session->options;
	const uint64_t period = options->interval;
	const uint64_t end = options->timeout ? run->started + options->timeout : NEVER;

	for (uint64_t count = 1;; count++) {
		const uint64_t time = cli_now();
		const uint64_t next = period ? time + period - (time - run->started) % period : end;

		if (!wait_until(run, MIN(next, end)))
			return false;
		if (end <= next || count == options->interval_count)
			return true;
		take_reading(session, run, cli_now());
	}
}

static double seconds(const struct timeval *after, const struct timeval *before)
{
	return (double)(after->tv_sec - before->tv_sec) + (after->tv_usec - before->tv_usec) / 1e6;
}

/* As in perf, a command that is stopped for the time's sake has not failed. */
static int reap(struct session *session, struct run *run, bool time_is_up)
{
	struct rusage before, after;
	int status;

	if (time_is_up)
		kill(run->child.pid, SIGTERM);
	getrusage(RUSAGE_CHILDREN, &before);
	status = cli_child_wait(&run->child);
	getrusage(RUSAGE_CHILDREN, &after);
	if (!run->discarded) {
		figure_add(&session->user, seconds(&after.ru_utime, &before.ru_utime));
		figure_add(&session->system, seconds(&after.ru_stime, &before.ru_stime));
	}
	if (run->nr_awaited)
		close(run->awaited[0].fd);
	return time_is_up && status == 128 + SIGTERM ? EXIT_SUCCESS : status;
}

static void prepare(struct session *session, struct run *run)
{
	const struct options *options = &session->options;

	if (options->command) {
		cli_child_fork(&run->child, options->command, NULL, NULL);
		await(run, run->child.pid);
	} else if (options->scope == PMCX_SCOPE_PROCESS) {
		for (unsigned int i = 0; i < options->nr_targets; i++)
			await(run, options->pids[i]);
	}
	rows_restart(session);
	run->counting->open(session, run->child.pid);
	if (!session->out)
		print_open(session);
	cli_catch_signals();
}

static int run_once(struct session *session)
{
	struct run run = { .counting = session->options.raw ? &raw_counting : &set_counting };
	int status = EXIT_SUCCESS;
	bool time_is_up;

	prepare(session, &run);
	run.started = cli_now();
	run.shown = run.started;
	run.counting->start();
	if (run.child.pid)
		cli_child_start(&run.child);

	time_is_up = follow(session, &run);
	run.discarded = session->elapsed.runs && cli_child_interrupted();
	if (run.child.pid && !time_is_up)
		status = reap(session, &run, false);
	run.counting->stop();
	if (!run.discarded)
		take_reading(session, &run, cli_now());
	run.counting->close();
	return run.child.pid && time_is_up ? reap(session, &run, true) : status;
}

int cmd_stat(int argc, char **argv)
{
	static struct session session;
	int status = EXIT_SUCCESS;

	parse_options(&session.options, argc, argv);
	session.dev = cli_check(cli_open(session.options.raw ? O_RDWR : O_RDONLY));
	cli_check(pmcx_info(session.dev, &session.info));
	choose_events(&session);

	for (unsigned int i = 0; i < session.options.repeats && !cli_child_interrupted(); i++)
		status = run_once(&session) ?: status;
	print_summary(&session);
	return status;
}
