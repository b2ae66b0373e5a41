// SPDX-License-Identifier: GPL-2.0
/*
 * Every request and every structure, through the library. Arrays have several elements,
 * so that a wrong stride gives a wrong number. With GROWN, the headers are grow.py's.
 */
#include <linux/perf_event.h>
#include <pmcx/events.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "lib/test.h"
#include "lib/hot.h"
#include "lib/msr.h"

/* run lists those of the headers. */
#ifndef REQUESTS
#define REQUESTS	0
#endif

#define ROUNDS		500000
#define PERIOD		50000
#define SLACK		3000	/* instructions of the library around the loop */

/* Memory that ends at an unmapped page, so that nothing reads or writes past it unnoticed. */
static void *fenced(size_t size, int fill)
{
	const size_t page = getpagesize();
	char *start = mmap(NULL, 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (start == MAP_FAILED || mprotect(start, page, PROT_READ | PROT_WRITE))
		abort();
	return memset(start + page - size, fill, size);
}

#define OUTPUT(type, nr)	((type *)fenced((nr) * sizeof(type), 0xff))
#define INPUT(type, ...) \
	((type *)memcpy(fenced(sizeof(ARRAY_OF(type, __VA_ARGS__)), 0),	\
			ARRAY_OF(type, __VA_ARGS__), sizeof(ARRAY_OF(type, __VA_ARGS__))))

#ifdef GROWN
#define EXPECT_EXTENDED(output)	EXPECT_EQ(0ULL, (output).grown)
#else
#define EXPECT_EXTENDED(output)	((void)(output))
#endif

#define EXPECT_LOOP(seen) do {						\
	EXPECT_LE(2ULL * ROUNDS, seen);					\
	EXPECT_GE(2ULL * ROUNDS + SLACK, seen);				\
} while (0)

/* By number, the requests that have succeeded in any case so far. */
static bool *served;

static void __attribute__((constructor)) share_served(void)
{
	served = mmap(NULL, _IOC_NRMASK + 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		      -1, 0);
}

/* The library calls this one. */
int ioctl(int fd, unsigned long request, ...)
{
	va_list args;
	long result;

	va_start(args, request);
	result = syscall(SYS_ioctl, fd, request, va_arg(args, void *));
	va_end(args);
	if (result >= 0)
		served[_IOC_NR(request)] = true;
	return result;
}

SCENE(tour, "amd model");

TEST_F(tour, info)
{
	struct pmcx_info *info = OUTPUT(struct pmcx_info, 1);
	const int child = pmcx_child_open(self->dev, 0, NULL, PMCX_RIGHT_KERNEL);

	ASSERT_DONE(child);
	ASSERT_DONE(pmcx_info(child, info));
	EXPECT_EQ(PMCX_VENDOR_AMD, (int)info->vendor);
	EXPECT_EQ(PMCX_RIGHT_KERNEL, info->rights);
	EXPECT_NE(0ULL, info->id);
	EXPECT_EXTENDED(*info);
}

TEST_F(tour, names)
{
	struct pmcx_events *list = pmcx_events_new(NULL, 0);
	struct pmcx_event *event = OUTPUT(struct pmcx_event, 1);
	struct pmcx_bits *bits = OUTPUT(struct pmcx_bits, 1);
	const struct pmcx_event_info *info;
	const struct pmcx_energy *energy = pmcx_energy_at(1);
	const struct pmcx_register *reg = pmcx_register_find(HWCR);
	const struct pmcx_mark *mark = pmcx_mark_at(1);

	ASSERT_TRUE(pmcx_event_lookup("instructions", event));
	EXPECT_EQ(PERF_COUNT_HW_INSTRUCTIONS, (int)event->config);
	EXPECT_EXTENDED(*event);

	ASSERT_MADE(list);
	ASSERT_DONE(pmcx_events_add(list, "r76:u,ex_ret_instr:u"));
	EXPECT_EQ(0xc0ULL, pmcx_events_array(list)[1].config);
	EXPECT_EXTENDED(pmcx_events_array(list)[0]);
	info = pmcx_events_info(list, 1);
	EXPECT_STREQ("ex_ret_instr:u", info->name);

	ASSERT_DONE(pmcx_bits_parse("HWCR.CPB_DIS", bits));
	EXPECT_EQ(HWCR_CPB_DIS, bits->mask);
	EXPECT_EXTENDED(*bits);
	EXPECT_STREQ("HWCR", reg->name);
	EXPECT_STREQ("core", energy->zone);
	EXPECT_STREQ(mark->name, pmcx_mark_name(mark->bit));
}

TEST_F(tour, single_accesses_and_holds)
{
	const uint64_t before = peek(1, HWCR);
	struct pmcx_hold *holds;
	uint64_t value;

	ASSERT_DONE(pmcx_msr_query(self->dev, 1, HWCR, HWCR_CPB_DIS, 0, &value));
	EXPECT_EQ(HWCR_CPB_DIS, value & HWCR_CPB_DIS);
	for (unsigned int cpu = 1; cpu <= 3; cpu += 2)
		ASSERT_DONE(pmcx_msr_write(self->dev, cpu, HWCR, HWCR_CPB_DIS, HWCR_CPB_DIS, 0));
	ASSERT_DONE(pmcx_msr_read(self->dev, 1, HWCR, &value));
	EXPECT_EQ(before | HWCR_CPB_DIS, value);

	ASSERT_EQ(2, pmcx_hold_list(self->dev, &holds));
	for (int i = 0; i < 2; i++) {
		EXPECT_EQ(HWCR, holds[i].msr);
		EXPECT_EQ(HWCR_CPB_DIS, holds[i].mask);
		EXPECT_EXTENDED(holds[i]);
	}
	ASSERT_DONE(pmcx_hold_revoke_holder(self->dev, holds[1].id));
	EXPECT_EQ(before, peek(1, HWCR));
	EXPECT_DENIED(REVOKED, pmcx_msr_release(self->dev, PMCX_RELEASE_ALL));
	ASSERT_DONE(pmcx_msr_release(self->dev, PMCX_RELEASE_ALL));
}

TEST_F(tour, batches)
{
	const struct pmcx_msr_op *ops = INPUT(struct pmcx_msr_op, { HWCR }, { CPUID_EXT_FEAT });
	struct pmcx_batch *batches[] = {
		pmcx_batch_open(self->dev, ops, 2, 0),
		pmcx_batch_open_cpus(self->dev, NULL, ops, 2, 0),
	};

	for (int b = 0; b < 2; b++) {
		const struct pmcx_msr_result *results;

		ASSERT_MADE(batches[b]);
		ASSERT_DONE(pmcx_batch_run(batches[b]));
		results = pmcx_batch_results(batches[b]);
		for (int i = 0; i < (b ? 8 : 2); i++) {
			EXPECT_EQ(0, pmcx_batch_status(batches[b], i));
			EXPECT_EQ(peek(i / 2, ops[i % 2].msr), results[i].value);
			EXPECT_EXTENDED(results[i]);
		}
	}
}

TEST_F(tour, policy)
{
	struct pmcx_rule *rules = INPUT(struct pmcx_rule, { HWCR, PMCX_EVERYONE, HWCR_CPB_DIS },
					{ LS_CFG, PMCX_EVERYONE });
	struct pmcx_grant *grants = INPUT(struct pmcx_grant, { 7, PMCX_RIGHT_KERNEL },
					  { 8, PMCX_RIGHT_SYSTEM });
	struct pmcx_policy *got = OUTPUT(struct pmcx_policy, 1);
	uint64_t value;

	ASSERT_DONE(pmcx_policy_load(self->dev,
				     INPUT(struct pmcx_policy, { rules, grants, 2, 2, 3 })));
	ASSERT_DONE(pmcx_policy_get(self->dev, got));
	ASSERT_EQ(2U, got->nr_rules);
	ASSERT_EQ(2U, got->nr_grants);
	EXPECT_EQ(3U, got->budget);
	EXPECT_EQ(0, memcmp(rules, got->rules, 2 * sizeof(*rules)));
	EXPECT_EQ(0, memcmp(grants, got->grants, 2 * sizeof(*grants)));
	EXPECT_EXTENDED(*got);
	pmcx_policy_free(got);

	ASSERT_DONE(pmcx_narrow(self->dev, rules, 2, NULL, 0));
	ASSERT_DONE(pmcx_msr_query(self->dev, 0, LS_CFG, 0, 0, &value));
	EXPECT_DENIED(NARROWED, pmcx_msr_read(self->dev, 0, APERF, &value));
}

TEST_F(tour, raw_counters)
{
	struct pmcx_event *events = OUTPUT(struct pmcx_event, 1);
	struct pmcx_count *count = OUTPUT(struct pmcx_count, 1);
	struct pmcx_pmc *pmc = pmcx_pmc_open(self->dev, NULL);
	int counter;

	ASSERT_MADE(pmc);
	ASSERT_EQ(1, pmcx_event_parse("instructions:u", 0, events, 1));
	counter = pmcx_pmc_add(pmc, events);
	ASSERT_DONE(counter);
	ASSERT_EQ(0, pin_to_cpu(3));
	ASSERT_DONE(pmcx_pmc_start(pmc));
	spin(ROUNDS);
	ASSERT_DONE(pmcx_pmc_stop(pmc));
	ASSERT_DONE(pmcx_pmc_read(pmc));
	ASSERT_DONE(pmcx_pmc_total(pmc, 3, counter, count));
	EXPECT_LOOP(count->value);
	EXPECT_EQ(0U, count->status);
	EXPECT_EXTENDED(*count);
}

/* The library keeps the array of struct pmcx_cpu_uptime. */
TEST_F(tour, hotplug)
{
	struct pmcx_hotplug *hotplug = pmcx_hotplug_open(self->dev);

	ASSERT_MADE(hotplug);
	ASSERT_EQ(0, write_text("/sys/devices/system/cpu/cpu1/online", "0"));
	ASSERT_DONE(pmcx_hotplug_update(hotplug));
	for (unsigned int cpu = 0; cpu < 4; cpu++) {
		EXPECT_EQ(cpu != 1, pmcx_hotplug_online(hotplug, cpu));
		EXPECT_EQ(cpu == 1 ? PMCX_COUNT_OFFLINE : 0, pmcx_hotplug_marks(hotplug, cpu));
	}
}

static struct pmcx_event *branches_and_instructions(void)
{
	struct pmcx_event *events = OUTPUT(struct pmcx_event, 2);

	if (pmcx_event_parse("branches:u,instructions:u", 0, events, 2) != 2)
		abort();
	return events;
}

TEST_F(tour, set_by_ioctl)
{
	struct pmcx_set *set = pmcx_set_open(self->dev, INPUT(struct pmcx_set_options, {
		.size = sizeof(struct pmcx_set_options),
		.events = branches_and_instructions(), .nr_events = 2, .flags = PMCX_SET_STOPPED,
	}));
	struct pmcx_count *before = OUTPUT(struct pmcx_count, 2);
	struct pmcx_count *counts = OUTPUT(struct pmcx_count, 2);
	struct pmcx_count *interval = OUTPUT(struct pmcx_count, 1);

	ASSERT_MADE(set);
	EXPECT_TRUE(pmcx_set_is_pooled(set));
	ASSERT_DONE(pmcx_set_read(set, before));
	ASSERT_DONE(pmcx_set_start(set));
	spin(ROUNDS);
	ASSERT_DONE(pmcx_set_stop(set));
	ASSERT_DONE(pmcx_set_read(set, counts));
	EXPECT_LOOP(2 * counts[0].value);
	EXPECT_LOOP(counts[1].value);
	EXPECT_EXTENDED(counts[0]);
	ASSERT_DONE(pmcx_count_since(&counts[1], &before[1], interval));
	EXPECT_EQ(counts[1].value, interval->value);
	EXPECT_EQ(0U, interval->status);
	EXPECT_EXTENDED(*interval);
}

/* Inline code reads struct pmcx_page and each struct pmcx_page_event. */
TEST_F(tour, set_by_page)
{
	struct pmcx_set *set = pmcx_count("branches:u,instructions:u");
	uint64_t before[2], after[2];

	ASSERT_MADE(set);
	ASSERT_TRUE(pmcx_set_is_mapped(set));
	served[_IOC_NR(PMCX_SET_READ)] = false;
	ASSERT_DONE(pmcx_set_values(set, before));
	spin(ROUNDS);
	ASSERT_DONE(pmcx_set_values(set, after));
	EXPECT_FALSE(served[_IOC_NR(PMCX_SET_READ)]);
	ASSERT_DONE(pmcx_set_read(set, OUTPUT(struct pmcx_count, 2)));
	EXPECT_LOOP(2 * (after[0] - before[0]));
	EXPECT_LOOP(after[1] - before[1]);
}

TEST_F(tour, set_by_rows)
{
	struct pmcx_set *set = pmcx_set_open(self->dev, INPUT(struct pmcx_set_options, {
		.size = sizeof(struct pmcx_set_options), .scope = PMCX_SCOPE_CPUS,
		.events = branches_and_instructions(), .nr_events = 2, .flags = PMCX_SET_STOPPED,
	}));
	const struct pmcx_table *table;

	ASSERT_MADE(set);
	ASSERT_EQ(0, pin_to_cpu(3));
	ASSERT_DONE(pmcx_set_start(set));
	spin(ROUNDS);
	ASSERT_DONE(pmcx_set_stop(set));
	table = pmcx_set_table(set);
	ASSERT_MADE(table);
	ASSERT_EQ(5U, table->nr_rows);
	for (uint64_t cpu = 0; cpu < 4; cpu++) {
		const struct pmcx_row *row = &table->rows[1 + cpu];

		EXPECT_EQ(cpu, row->id);
		EXPECT_EXTENDED(*row);
	}
	EXPECT_LOOP(2 * table->counts[8].value);
	EXPECT_LOOP(table->counts[9].value);
	EXPECT_EXTENDED(table->counts[9]);
}

static struct pmcx_stream *sampler(int dev, struct pmcx_sampler_options options)
{
	options.size = sizeof(options);
	options.events = branches_and_instructions() + 1;
	options.nr_events = 1;
	return pmcx_sampler_open(dev, INPUT(struct pmcx_sampler_options, options));
}

/* Each CPU has a struct pmcx_ring, and the last one gets the samples. */
TEST_F(tour, samples)
{
	struct pmcx_stream *stream = sampler(self->dev, (struct pmcx_sampler_options){
		.scope = PMCX_SCOPE_PROCESS, .period = PERIOD,
		.flags = PMCX_SAMPLE_BRANCHES | PMCX_SAMPLE_MAPS,
	});
	struct pmcx_stream_totals *totals = OUTPUT(struct pmcx_stream_totals, 1);
	unsigned int samples = 0, maps = 0, announced = 0;
	const struct pmcx_record *record;

	ASSERT_MADE(stream);
	ASSERT_EQ(0, pin_to_cpu(3));
	hot_first(ROUNDS);
	ASSERT_DONE(pmcx_stream_stop(stream));
	while ((record = pmcx_stream_next(stream))) {
		const struct pmcx_sample *sample = (const void *)record;

		if (record->type == PMCX_RECORD_SAMPLE)
			samples += in_hot_first(sample->ip) && sample->nr_branches == 16 &&
				   in_hot_first(sample->branches[15].to);
		if (record->type == PMCX_RECORD_SPACE)
			announced += ((const struct pmcx_space *)record)->nr_maps;
		maps += record->type == PMCX_RECORD_MAP;
	}
	EXPECT_EQ(2U * ROUNDS / PERIOD, samples);
	EXPECT_LT(0U, maps);
	EXPECT_EQ(maps, announced);
	ASSERT_DONE(pmcx_stream_totals(stream, totals));
	EXPECT_EQ((uint64_t)samples, totals->written);
	EXPECT_LOOP(totals->count.value);
	EXPECT_EXTENDED(totals->count);
	EXPECT_EXTENDED(*totals);
}

TEST_F(tour, losses)
{
	struct pmcx_stream *stream = sampler(self->dev, (struct pmcx_sampler_options){
		.period = 101, .rings.size = 4096,
	});
	struct pmcx_stream *roomy = sampler(self->dev, (struct pmcx_sampler_options){
		.period = 103,
	});
	struct pmcx_stream_totals totals;
	const struct pmcx_record *record;
	uint64_t lost = 0, throttled = 0;

	ASSERT_MADE(stream);
	ASSERT_MADE(roomy);
	spin(ROUNDS);
	ASSERT_DONE(pmcx_stream_stop(stream));
	ASSERT_DONE(pmcx_stream_stop(roomy));

	while ((record = pmcx_stream_next(stream)))
		if (record->type == PMCX_RECORD_LOST)
			lost += ((const struct pmcx_lost *)record)->count;
	ASSERT_DONE(pmcx_stream_totals(stream, &totals));
	EXPECT_LT(0ULL, lost);
	EXPECT_EQ(totals.lost, lost);

	while ((record = pmcx_stream_next(roomy)))
		if (record->type == PMCX_RECORD_THROTTLE)
			throttled += ((const struct pmcx_throttle *)record)->time > 0;
	ASSERT_DONE(pmcx_stream_totals(roomy, &totals));
	EXPECT_LT(0ULL, throttled);
	EXPECT_EQ(totals.throttled, throttled);
}

static bool module_is_older(int dev)
{
	struct pmcx_info info;

	return !pmcx_info(dev, &info) && info.abi < PMCX_ABI;
}

TEST_F(tour, watch)
{
	const struct pmcx_msr_op ops[] = { { HWCR, 1 }, { CPUID_EXT_FEAT, 3 } };
	struct pmcx_batch *batch = pmcx_batch_open(self->dev, ops, 2, 0);
	struct pmcx_value *copy = OUTPUT(struct pmcx_value, 1);
	const struct pmcx_latest *latest;
	const struct pmcx_value *value;
	struct pmcx_stream *stream;
	int values = 0;

	ASSERT_MADE(batch);
	stream = pmcx_watch_open(self->dev, INPUT(struct pmcx_watch_options, {
		.size = sizeof(struct pmcx_watch_options),
		.batch = pmcx_batch_fd(batch), .interval = 1000000000,
	}));
	ASSERT_MADE(stream);
	ASSERT_DONE(pmcx_stream_stop(stream));
	for (; (value = pmcx_stream_next_value(stream)); values++) {
		ASSERT_GT(2U, value->index);
		EXPECT_EQ(peek(ops[value->index].cpu, ops[value->index].msr), value->value);
	}
	EXPECT_EQ(4, values);

	/* The program would read past the module's value. */
	latest = pmcx_watch_latest(stream, 1);
	if (module_is_older(self->dev)) {
		EXPECT_EQ(NULL, latest);
		EXPECT_MESSAGE("reload");
		return;
	}
	ASSERT_MADE(latest);
	ASSERT_EQ(0, pmcx_latest_read(latest, copy));
	EXPECT_EQ(peek(3, CPUID_EXT_FEAT), copy->value);
	copy->value = 0;
	ASSERT_EQ(0, pmcx_latest_get(latest, copy));
	EXPECT_EQ(peek(3, CPUID_EXT_FEAT), copy->value);
	EXPECT_EXTENDED(*copy);
}

#ifdef GROWN
/* Only the module could act on it, so the library must refuse it or pass it on. */
TEST_F(tour, a_new_field_is_never_ignored)
{
	struct pmcx_msr_op ops[] = { { HWCR }, { HWCR } };
	struct pmcx_rule rules[] = { { HWCR, PMCX_EVERYONE }, { APERF, PMCX_EVERYONE } };
	struct pmcx_grant grant = { 7, PMCX_RIGHT_KERNEL };
	struct pmcx_event *events = branches_and_instructions();
	struct pmcx_set_options set = { sizeof(set), events, 2 };
	struct pmcx_sampler_options sampler = { sizeof(sampler), events + 1, 1, .period = PERIOD };
	const bool refused = module_is_older(self->dev);

	events[1].grown = refused;
	ops[1].grown = refused;
	rules[1].grown = refused;
	grant.grown = refused;
	EXPECT_EQ(refused, !pmcx_set_open(self->dev, &set) && errno == E2BIG);
	EXPECT_EQ(refused, !pmcx_sampler_open(self->dev, &sampler) && errno == E2BIG);
	EXPECT_EQ(refused, !pmcx_batch_open(self->dev, ops, 2, 0) && errno == E2BIG);
	EXPECT_EQ(refused, !pmcx_batch_open_cpus(self->dev, NULL, ops, 2, 0) && errno == E2BIG);
	EXPECT_EQ(-E2BIG * refused, load_rules(self->dev, rules, 2));
	EXPECT_EQ(-E2BIG * refused,
		  pmcx_policy_load(self->dev, &(struct pmcx_policy){ NULL, &grant, 0, 1, 3 }));
	EXPECT_EQ(-E2BIG * refused, pmcx_narrow(self->dev, rules, 2, NULL, 0));
}
#endif

TEST_F(tour, every_request_was_served)
{
	const unsigned long requests[] = { REQUESTS };

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		EXPECT_TRUE(served[_IOC_NR(requests[i])])
			TH_LOG("no case makes request %#lx", requests[i]);
	}
}

TEST_HARNESS_MAIN
