// SPDX-License-Identifier: LGPL-2.1-or-later
/* pmcx record: samples a command. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <pmcx/events.h>
#include <poll.h>
#include <unistd.h>

#include "common/cli.h"
#include "record/record.h"

/* Soon enough for a reader of JSON, and to find a file that is about to be deleted. */
#define DRAIN_MS	100

static const char help[] =
	"Usage: pmcx record [OPTION]... -- COMMAND [ARGUMENT]...\n"
	"Sample COMMAND and all that it starts, and show the hottest functions.\n"
	"\n"
	"  -e, --event EVENT    sample on EVENT instead of cycles\n"
	"  -c, --count PERIOD   take a sample every PERIOD events\n"
	"  -b, --branch-any     record the last branches too, and show the most mispredicted\n"
	"  -p, --pid PID        sample that process instead, while COMMAND runs\n"
	"  -a, --all-cpus       likewise, all CPUs\n"
	"  -C, --cpu CPUS       likewise, CPUs such as 0,2-5\n"
	"  -o, --output FILE    write to FILE instead of standard output\n"
	"      --json           print each record as a line of JSON\n";

struct job {
	struct pmcx_sampler_options options;
	struct pmcx_cpus cpus;
	const char *event;
	const char *path;
	const struct output *output;
	FILE *file;
};

static void take_option(struct job *job, int option)
{
	switch (option) {
	case 'e':
		if (job->event)
			cli_misuse("only one event can be sampled");
		job->event = optarg;
		break;
	case 'c':
		job->options.period = cli_number("the period", optarg, 1, INT64_MAX);
		break;
	case 'b':
		job->options.flags |= PMCX_SAMPLE_BRANCHES;
		break;
	case 'p':
		job->options.target = (int)cli_number("the PID", optarg, 1, INT_MAX);
		break;
	case 'C':
		cli_cpus(&job->cpus, optarg);
		job->options.cpus = &job->cpus;
		job->options.scope = PMCX_SCOPE_CPUS;
		break;
	case 'a':
		job->options.scope = PMCX_SCOPE_CPUS;
		break;
	case 'o':
		job->path = optarg;
		break;
	default:
		job->output = &json_output;
	}
}

static void parse(struct job *job, int argc, char **argv)
{
	static const struct option options[] = {
		{ "event", required_argument, NULL, 'e' },
		{ "count", required_argument, NULL, 'c' },
		{ "branch-any", no_argument, NULL, 'b' },
		{ "pid", required_argument, NULL, 'p' },
		{ "all-cpus", no_argument, NULL, 'a' },
		{ "cpu", required_argument, NULL, 'C' },
		{ "output", required_argument, NULL, 'o' },
		{ "json", no_argument, NULL, 'j' },
		{}
	};
	int option;

	while ((option = cli_option(argc, argv, "+e:c:bp:aC:o:", options, help)) != -1)
		take_option(job, option);
	if (optind == argc)
		cli_misuse("no COMMAND to run; to sample something else, use: -- sleep SECONDS");
	if (job->options.target && job->options.scope == PMCX_SCOPE_CPUS)
		cli_misuse("-p does not go with -a or -C");
}

/* A few thousand samples a second. Primes do not fall into step with a loop. */
static uint64_t default_period(const struct pmcx_event *event)
{
	const uint32_t generic = (uint32_t)event->config;

	if (event->type == PERF_TYPE_SOFTWARE)
		return generic <= PERF_COUNT_SW_TASK_CLOCK ? 250007 : 1;
	if (event->type != PERF_TYPE_HARDWARE)
		return 100003;
	if (generic == PERF_COUNT_HW_BRANCH_MISSES || generic == PERF_COUNT_HW_CACHE_MISSES)
		return 10007;
	return 1000003;
}

/* Returns the event's name. */
static const char *find_event(struct job *job, uint32_t rights)
{
	struct pmcx_events *events = cli_check_ptr(pmcx_events_new(NULL, rights));
	const unsigned int count = cli_check(pmcx_events_add(events, job->event ?: "cycles"));
	const struct pmcx_event_info *info = pmcx_events_info(events, 0);
	struct pmcx_sampler_options *options = &job->options;

	if (info->flags & PMCX_EVENT_UNCORE)
		cli_die("%s is an uncore event, which raises no interrupt; sample a core event",
			info->name);
	for (unsigned int i = 1; i < count; i++)
		if (!(pmcx_events_info(events, i)->flags & PMCX_EVENT_SAME_NAME))
			cli_misuse("only one event can be sampled");

	options->events = pmcx_events_array(events);
	options->nr_events = count;
	options->period = options->period ?: info->period ?: default_period(options->events);
	return info->name;
}

static struct pmcx_stream *open_sampler(struct job *job, int dev, pid_t child)
{
	struct pmcx_sampler_options *options = &job->options;
	struct pmcx_stream *stream;

	if (options->scope == PMCX_SCOPE_PROCESS && !options->target) {
		options->target = child;
		options->flags |= PMCX_SAMPLE_ON_EXEC;
	}
	stream = pmcx_sampler_open(dev, options);
	if (!stream && pmcx_last_refusal()->reason == PMCX_REASON_NO_PMU)
		cli_die("%s, or sample with: -e cpu-clock", pmcx_error());
	return cli_check_ptr(stream);
}

static int take(const struct pmcx_record *record, void *data)
{
	const struct job *job = data;

	spaces_take(record, job->output, job->file);
	return 0;
}

static void drain(struct job *job, struct pmcx_stream *stream, bool last)
{
	cli_check(pmcx_stream_each(stream, take, job));
	spaces_flush(job->output, job->file, last);
	cli_flush(job->file);
}

static void follow(struct job *job, struct pmcx_stream *stream, int pidfd)
{
	struct pollfd fds[] = { { pidfd, POLLIN, 0 }, { pmcx_stream_fd(stream), POLLIN, 0 } };

	for (;;) {
		if (poll(fds, ARRAY_SIZE(fds), DRAIN_MS) < 0 && errno != EINTR)
			cli_die("cannot wait for samples: %m");
		if (fds[0].revents)
			return;
		if (fds[1].revents & POLLHUP)
			fds[1].fd = -1;
		drain(job, stream, false);
	}
}

static void warn_of_gaps(const struct pmcx_stream_totals *totals)
{
	const struct pmcx_count *count = &totals->count;
	uint32_t marks = count->status & ~PMCX_COUNT_PARTIAL;

	if (totals->throttled)
		cli_warn("the kernel throttled sampling %llu times, which skews the shares; raise -c",
			 totals->throttled);
	if (count->status & PMCX_COUNT_PARTIAL && !(count->status & PMCX_COUNT_OTHER_CORE))
		cli_warn("the event had a counter for only %.1f%% of the time",
			 100.0 * (double)count->time_counted / (double)count->time_enabled);
	for (const struct pmcx_mark *mark; (mark = cli_mark_take(&marks));)
		cli_warn("[%s] %s", mark->name, mark->meaning);
}

static int record(int argc, char **argv)
{
	static struct job job = {
		.options = { .size = sizeof(job.options), .flags = PMCX_SAMPLE_MAPS,
			     .scope = PMCX_SCOPE_PROCESS },
		.output = &table_output,
	};
	struct pmcx_stream *stream;
	struct summary summary;
	struct cli_child child;
	struct pmcx_info info;
	int dev, pidfd, status, err;

	parse(&job, argc, argv);
	dev = cli_check(cli_open(O_RDONLY));
	cli_check(pmcx_info(dev, &info));
	summary.event = find_event(&job, info.rights);
	summary.period = job.options.period;
	summary.branches = job.options.flags & PMCX_SAMPLE_BRANCHES;

	cli_child_fork(&child, argv + optind, NULL, NULL);
	/* libdw would ask those servers for symbols, while the rings fill. */
	unsetenv("DEBUGINFOD_URLS");
	pidfd = cli_child_pidfd(&child);
	stream = open_sampler(&job, dev, child.pid);
	job.file = job.path ? fopen(job.path, "we") : stdout;
	if (!job.file)
		cli_die("cannot write %s: %m", job.path);

	cli_child_start(&child);
	follow(&job, stream, pidfd);
	err = pmcx_stream_stop(stream);
	if (err)
		cli_warn("sampling ended early: %s", pmcx_error());
	status = cli_child_wait(&child);

	drain(&job, stream, true);
	cli_check(pmcx_stream_totals(stream, &summary.totals));
	job.output->end(job.file, &summary);
	cli_flush(job.file);
	warn_of_gaps(&summary.totals);
	return err ? EXIT_FAILURE : status;
}

int main(int argc, char **argv)
{
	return cli_run("record", record, argc, argv);
}
