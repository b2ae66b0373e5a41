// SPDX-License-Identifier: LGPL-2.1-or-later
/* pmcx watch: the values and rates of registers, read by a kernel timer. */
#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <string.h>

#include "commands.h"
#include "common/cli.h"
#include "watch.h"

#define MSR_MPERF	0xe7
#define MSR_APERF	0xe8

/* Faster ticks than this are printed in bursts. */
#define BURST_NS	20000000

static const char help[] =
	"Usage: pmcx watch [OPTION]... REGISTER[.FIELD]...\n"
	"Show registers at intervals: counters with their totals and rates, energy in\n"
	"joules and watts, and with both APERF and MPERF the effective frequency.\n"
	"\n"
	"  -I, --interval MS    time between reads, from 0.1; the default is 1000\n"
	"  -n, --count N        stop after N intervals\n"
	"  -C, --cpu CPUS       read on CPUs such as 0,2-5; by default, each instance once\n"
	"  -x SEPARATOR, --csv  print separated values\n"
	"      --json           print a line of JSON for each value\n";

/* One REGISTER[.FIELD]. @counts: it is all of a counter. @joules: in each count, or 0. */
struct subject {
	struct pmcx_bits bits;
	const struct pmcx_register *reg;
	char name[CLI_BITS_NAME_MAX];
	bool counts;
	double joules;
	struct pmcx_cpus cpus;
};

/* One read of the batch, with its last value that was shown, and the last that came. */
struct watched_read {
	const struct subject *subject;
	struct pmcx_value shown;
	struct pmcx_value came;
};

/* @within: the CPUs to choose from, if not all. @evicted: a CPU that the cpuset has lost. */
struct watch {
	struct watch_format format;
	uint64_t interval;
	uint64_t ticks;
	const char *cpus;
	const struct pmcx_cpus *within;
	int evicted;
	bool told_of_lease;
	struct watched_read *reads;
	size_t nr_reads;
	struct pmcx_value *queue;
	size_t queued, queue_room;
	uint64_t start;
	double tsc_mhz;
};

static uint64_t parse_interval(const char *text)
{
	char *end;
	const double ms = strtod(text, &end);

	if (*end || end == text || text[strspn(text, "0123456789.")])
		cli_misuse("the interval '%s' is not a number of milliseconds", text);
	if (ms * 1e6 + 0.5 < PMCX_MIN_INTERVAL || ms > 1e9)
		cli_misuse("the interval %s is not between 0.1 and 1000000000 ms", text);
	return (uint64_t)(ms * 1e6 + 0.5);
}

static void parse(struct watch *watch, int argc, char **argv)
{
	static const struct option options[] = {
		{ "interval", required_argument, NULL, 'I' },
		{ "count", required_argument, NULL, 'n' },
		{ "cpu", required_argument, NULL, 'C' },
		{ "csv", no_argument, NULL, 's' },
		{ "json", no_argument, NULL, 'j' },
		{}
	};
	int option;

	while ((option = cli_option(argc, argv, "I:n:C:x:", options, help)) != -1) {
		if (option == 'I')
			watch->interval = parse_interval(optarg);
		else if (option == 'n')
			watch->ticks = cli_number("the count", optarg, 1, INT64_MAX);
		else if (option == 'C')
			watch->cpus = optarg;
		else if (option == 'j')
			watch->format.json = true;
		else
			watch->format.separator = option == 'x' ? cli_csv_separator(optarg) : ",";
	}
	if (optind == argc)
		cli_misuse("no REGISTER to watch; see: pmcx list");
	if (watch->format.json && watch->format.separator)
		cli_misuse("--json does not go with -x or --csv");
}

static void find_subject(struct subject *subject, const char *text, const char *cpus)
{
	subject->bits = cli_bits(text);
	subject->reg = pmcx_register_find(subject->bits.msr);
	subject->counts = pmcx_register_is_counter(subject->bits.msr, subject->bits.mask);
	cli_bits_name(&subject->bits, subject->name);
	if (cpus)
		cli_cpus(&subject->cpus, cpus);
}

static void choose_cpus(struct subject *subject, int dev, const struct pmcx_cpus *within)
{
	cli_usable_cpus(dev, subject->bits.msr, &subject->cpus);
	if (within && !cli_cpus_keep(&subject->cpus, within))
		cli_die("none of the job's CPUs is in this process's cpuset");
	if (subject->reg && pmcx_cpus_one_per_domain(&subject->cpus, subject->reg->domain))
		cli_die("%s: %s; choose CPUs with -C", subject->name, pmcx_error());
}

/* The reads are in the order of the output: by CPU, and then as they were named. */
static struct pmcx_batch *open_batch(struct watch *watch, int dev, struct subject *subjects,
				     int count)
{
	struct pmcx_cpus all = {};
	struct pmcx_batch *batch;
	struct pmcx_msr_op *ops;
	size_t most;

	for (int i = 0; i < count; i++) {
		if (!watch->cpus)
			choose_cpus(&subjects[i], dev, watch->within);
		pmcx_for_each_cpu(cpu, &subjects[i].cpus)
			pmcx_cpus_add(&all, cpu);
	}
	most = (size_t)pmcx_cpus_count(&all) * count;
	ops = cli_allocated(calloc(most, sizeof(*ops)));
	free(watch->reads);
	watch->nr_reads = 0;
	watch->reads = cli_allocated(calloc(most, sizeof(*watch->reads)));

	pmcx_for_each_cpu(cpu, &all) {
		for (const struct subject *s = subjects; s < subjects + count; s++) {
			if (!pmcx_cpus_has(&s->cpus, cpu))
				continue;
			ops[watch->nr_reads] = (struct pmcx_msr_op){ s->bits.msr, cpu, 0, 0 };
			watch->reads[watch->nr_reads++].subject = s;
		}
	}
	batch = cli_check_ptr(pmcx_batch_open(dev, ops, watch->nr_reads, 0));
	free(ops);
	return batch;
}

static struct pmcx_stream *try_watch(struct watch *watch, int dev, struct subject *subjects,
				     int count)
{
	struct pmcx_batch *batch = open_batch(watch, dev, subjects, count);
	const struct pmcx_watch_options options = {
		.size = sizeof(options),
		.batch = pmcx_batch_fd(batch),
		.interval = watch->interval,
		.rings.wakeup = watch->interval < BURST_NS ? UINT32_MAX : 0,
	};
	struct pmcx_stream *stream;

	/* What cannot be read even once is an error, and not a column of marks. */
	cli_check(pmcx_batch_run(batch));
	for (struct subject *s = subjects; s < subjects + count; s++)
		if (s->counts)
			cli_check(pmcx_energy_unit(dev, pmcx_cpus_next(&s->cpus, -1), s->bits.msr,
						   &s->joules));
	stream = pmcx_watch_open(dev, &options);
	pmcx_batch_close(batch);
	return stream;
}

/* Only the module can tell whether a cpuset confines this process's watches. */
static struct pmcx_stream *open_watch(struct watch *watch, struct subject *subjects, int count)
{
	const int dev = cli_check(cli_open(O_RDONLY));
	struct pmcx_stream *stream = try_watch(watch, dev, subjects, count);
	static struct pmcx_cpus own;

	if (!stream && !watch->cpus && pmcx_last_refusal()->reason == PMCX_REASON_NO_PRIVILEGE &&
	    !sched_getaffinity(0, sizeof(own.bits), (cpu_set_t *)own.bits)) {
		watch->within = &own;
		stream = try_watch(watch, dev, subjects, count);
	}
	return cli_check_ptr(stream);
}

/* Returns how far a counter has gone since its last row, or NAN. */
static double show_value(struct watch *watch, const struct pmcx_value *value)
{
	struct watched_read *read = &watch->reads[value->index];
	const struct subject *subject = read->subject;
	const double scale = subject->joules ?: 1;
	double step = NAN;
	struct watch_row row = {
		.time = (double)(value->time - watch->start) / 1e9,
		.cpu = value->record.cpu,
		.name = subject->name,
		.has_value = !value->reason,
		.value = cli_bits_get(&subject->bits, value->value),
		.total = NAN,
		.rate = NAN,
		.reason = value->reason,
		.flags = subject->counts ? value->flags : 0,
	};

	if (row.flags & PMCX_VALUE_NO_LEASE && !watch->told_of_lease) {
		cli_warn("%s: " CLI_NO_LEASE, subject->name);
		watch->told_of_lease = true;
	}
	if (subject->counts && !value->reason && !(row.flags & PMCX_VALUE_NO_LEASE)) {
		if (!row.flags && !read->shown.reason && read->shown.time)
			step = (double)(value->total - read->shown.total);
		row.total = (long double)value->total * scale;
		row.rate = step * scale * 1e9 / (double)(value->time - read->shown.time);
		row.unit = subject->joules ? WATCH_ENERGY : WATCH_EVENTS;
	}
	read->shown = *value;
	if (value->tick)
		watch_print(&watch->format, &row);
	return step;
}

/* MPERF runs at the TSC's rate, while the CPU is not idle. */
static void show_frequency(struct watch *watch, const struct pmcx_value *value, double ratio)
{
	const struct watch_row row = {
		.time = (double)(value->time - watch->start) / 1e9,
		.cpu = value->record.cpu,
		.name = "frequency",
		.total = NAN,
		.rate = watch->tsc_mhz * ratio,
		.unit = WATCH_FREQUENCY,
	};

	watch_print(&watch->format, &row);
}

static bool came_together(const struct pmcx_value *a, const struct pmcx_value *b)
{
	return a->tick == b->tick && a->record.cpu == b->record.cpu;
}

/* Shows the values of one CPU and tick, and returns how many there were. */
static size_t show_cpu(struct watch *watch, const struct pmcx_value *first, size_t available)
{
	double aperf = NAN, mperf = NAN;
	size_t i;

	for (i = 0; i < available && came_together(&first[i], first); i++) {
		const uint32_t msr = watch->reads[first[i].index].subject->bits.msr;
		const double step = show_value(watch, &first[i]);

		if (msr == MSR_APERF && !isnan(step))
			aperf = step;
		else if (msr == MSR_MPERF && !isnan(step))
			mperf = step;
	}
	if (!isnan(aperf) && mperf > 0)
		show_frequency(watch, first, aperf / mperf);
	return i;
}

static int take(const struct pmcx_record *record, void *data)
{
	const struct pmcx_value *value = (const void *)record;
	const struct pmcx_lost *lost = (const void *)record;
	struct watch *watch = data;

	if (record->type == PMCX_RECORD_LOST)
		watch_print_lost(&watch->format, lost);
	if (record->type != PMCX_RECORD_VALUE)
		return 0;
	watch->reads[value->index].came = *value;
	if (value->reason == PMCX_REASON_REVOKED)
		watch->evicted = record->cpu;
	watch->queue = cli_grow(watch->queue, watch->queued, &watch->queue_room, sizeof(*value));
	watch->queue[watch->queued++] = *value;
	return 0;
}

static int compare_values(const void *left, const void *right)
{
	const struct pmcx_value *a = left, *b = right;

	if (a->tick != b->tick)
		return a->tick < b->tick ? -1 : 1;
	return (int)(a->index - b->index);
}

/* The last tick that has come from every CPU that is online, or with none from any. */
static uint64_t last_whole_tick(const struct watch *watch)
{
	uint64_t least = UINT64_MAX, most = 0;

	for (const struct watched_read *p = watch->reads; p < watch->reads + watch->nr_reads; p++) {
		if (p->came.reason != PMCX_REASON_CPU_OFFLINE && p->came.tick < least)
			least = p->came.tick;
		if (p->came.tick > most)
			most = p->came.tick;
	}
	return least < most ? least : most;
}

/* Shows those up to @whole. Returns whether more are wanted. */
static bool show_ticks(struct watch *watch, uint64_t whole)
{
	const uint64_t last = whole < watch->ticks ? whole : watch->ticks;
	size_t done = 0;

	qsort(watch->queue, watch->queued, sizeof(*watch->queue), compare_values);
	while (done < watch->queued && watch->queue[done].tick <= last)
		done += show_cpu(watch, watch->queue + done, watch->queued - done);
	watch->queued -= done;
	memmove(watch->queue, watch->queue + done, watch->queued * sizeof(*watch->queue));
	cli_flush(stdout);
	return last < watch->ticks;
}

/* The stop reads once more, for the part of an interval that has passed. */
static void finish(struct watch *watch, struct pmcx_stream *stream)
{
	int err;

	cli_check(pmcx_stream_each(stream, take, watch));
	err = pmcx_stream_stop(stream);
	cli_check(pmcx_stream_each(stream, take, watch));
	show_ticks(watch, UINT64_MAX);
	cli_check(err);
	if (watch->evicted >= 0)
		cli_die("CPU %d has left this process's cpuset; start again", watch->evicted);
}

static void follow(struct watch *watch, struct pmcx_stream *stream)
{
	const struct timespec burst = { .tv_nsec = BURST_NS };
	struct pollfd ready = { .fd = pmcx_stream_fd(stream), .events = POLLIN };

	cli_catch_signals();
	cli_check(pmcx_stream_each(stream, take, watch));
	watch->start = UINT64_MAX;
	for (size_t i = 0; i < watch->queued; i++)
		if (watch->queue[i].time < watch->start)
			watch->start = watch->queue[i].time;

	watch_print_header(&watch->format);
	do {
		cli_poll(&ready, 1, watch->interval < BURST_NS ? &burst : NULL);
		cli_check(pmcx_stream_each(stream, take, watch));
		if (ready.revents & POLLHUP || watch->evicted >= 0)
			break;
		if (!show_ticks(watch, last_whole_tick(watch)))
			return;
	} while (!cli_child_interrupted());
	finish(watch, stream);
}

int cmd_watch(int argc, char **argv)
{
	static struct watch watch = { .interval = 1000000000, .ticks = UINT64_MAX, .evicted = -1 };
	static struct subject *subjects;
	int count;

	parse(&watch, argc, argv);
	count = argc - optind;
	if (count > PMCX_MAX_WATCHED)
		cli_die("past the limit of %d registers in a watch", PMCX_MAX_WATCHED);
	subjects = cli_allocated(calloc(count, sizeof(*subjects)));
	for (int i = 0; i < count; i++) {
		find_subject(&subjects[i], argv[optind + i], watch.cpus);
		if (strlen(subjects[i].name) > watch.format.name_width)
			watch.format.name_width = strlen(subjects[i].name);
		if (subjects[i].bits.msr == MSR_MPERF)
			watch.tsc_mhz = watch_tsc_mhz();
	}

	follow(&watch, open_watch(&watch, subjects, count));
	return EXIT_SUCCESS;
}
