// SPDX-License-Identifier: LGPL-2.1-or-later
/* A loop of known length, counted in each of the three ways that pmcx has. */
#include <errno.h>
#include <linux/perf_event.h>

#include "doctor.h"

/* For the library's own instructions, and the interrupts that some CPUs count as one. */
#define SLACK	(LOOP_INSTRUCTIONS / 50)

static void loop(void)
{
	unsigned long rounds = LOOP_INSTRUCTIONS / 2;

	asm volatile("1: dec %0; jnz 1b" : "+r" (rounds) : : "cc", "memory");
}

static struct pmcx_event instructions(void)
{
	return (struct pmcx_event){
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.exclude = pmcx_event_exclude(0, 0),
	};
}

/* A count with a mark says nothing of its counter, unless that is stuck or overwritten. */
static void add_count(struct trial *trial, uint64_t count, uint32_t marks)
{
	trial->overwritten |= !!(marks & PMCX_COUNT_OVERWRITTEN);
	if (marks && !(marks & PMCX_COUNT_STUCK))
		return;
	if (marks || count < LOOP_INSTRUCTIONS || count > LOOP_INSTRUCTIONS + SLACK) {
		trial->wrong |= 1U << trial->nr_counters;
		trial->seen = count;
	}
	trial->nr_counters++;
}

static struct pmcx_set *open_copies(int dev, unsigned int copies, unsigned int flags)
{
	struct pmcx_event events[MAX_COPIES];
	const struct pmcx_set_options options = {
		.size = sizeof(options),
		.events = events,
		.nr_events = copies,
		.flags = flags,
	};

	for (unsigned int i = 0; i < copies; i++)
		events[i] = instructions();
	return pmcx_set_open(dev, &options);
}

/* perf gives each copy of the event a counter of its own, for as long as there are any. */
int try_shared(int dev, const struct pmcx_info *info __attribute__((unused)),
	       int cpu __attribute__((unused)), struct trial *trial)
{
	struct pmcx_set *set = open_copies(dev, MAX_COPIES, PMCX_SET_NO_POOL | PMCX_SET_STOPPED);
	struct pmcx_count counts[MAX_COPIES];
	int err;

	if (!set)
		return -errno;
	err = pmcx_set_start(set);
	loop();
	err = err ?: pmcx_set_stop(set) ?: pmcx_set_read(set, counts);
	for (unsigned int i = 0; i < MAX_COPIES && !err; i++)
		if (counts[i].time_counted || counts[i].status)
			add_count(trial, counts[i].value, counts[i].status);
	pmcx_set_close(set);
	return err;
}

int try_pooled(int dev, const struct pmcx_info *info __attribute__((unused)),
	       int cpu __attribute__((unused)), struct trial *trial)
{
	struct pmcx_set *set = open_copies(dev, 1, PMCX_SET_POOL_ONLY | PMCX_SET_USER_READ);
	uint64_t before = 0, after = 0;
	struct pmcx_count total;
	int err;

	if (!set)
		return -errno;
	err = pmcx_set_values(set, &before);
	loop();
	err = err < 0 ? err : pmcx_set_values(set, &after);
	/* RDPMC knows nothing of a mark that the module has yet to find. */
	err = err < 0 ? err : pmcx_set_read(set, &total);
	if (!err)
		add_count(trial, after - before, total.status);
	pmcx_set_close(set);
	return err;
}

static int count_raw(struct pmcx_pmc *pmc, unsigned int counters, int cpu, struct trial *trial)
{
	const struct pmcx_event event = instructions();
	struct pmcx_count count;
	int err = 0;

	for (unsigned int i = 0; i < counters && err >= 0; i++)
		err = pmcx_pmc_add(pmc, &event);
	err = err < 0 ? err : pmcx_pmc_start(pmc);
	loop();
	err = err ?: pmcx_pmc_stop(pmc) ?: pmcx_pmc_read(pmc);
	for (unsigned int i = 0; i < counters && !err; i++) {
		err = pmcx_pmc_total(pmc, cpu, i, &count);
		if (!err)
			add_count(trial, count.value, count.status);
	}
	return err;
}

/* Here alone, the bits of @trial are the counters' numbers. */
int try_raw(int dev, const struct pmcx_info *info, int cpu, struct trial *trial)
{
	struct pmcx_cpus cpus = {};
	struct pmcx_pmc *pmc;
	int err;

	pmcx_cpus_add(&cpus, cpu);
	pmc = pmcx_pmc_open(dev, &cpus);
	if (!pmc)
		return -errno;
	err = count_raw(pmc, info->counters, cpu, trial);
	pmcx_pmc_close(pmc);
	return err;
}
