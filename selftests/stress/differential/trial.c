// SPDX-License-Identifier: GPL-2.0
/* The course of one trial. */
#include <stdlib.h>
#include <sys/stat.h>

#include "differential.h"
#include "lib/machine.h"

#define STEPS		150

/* Freeing these takes the kernel several percent of a trial's instructions. */
#define MAPPED_BYTES	(4 << 20)

void work(struct trial *trial)
{
	const double before = truth_now();

	order(trial, ORDER_WORK, trial->effort * (STEPS + below(STEPS)));
	truth_add_work(truth_now() - before);
	trial->left_big_cores |= trial->cpu != 1;
}

void join_cgroup(const struct trial *trial, const char *path)
{
	MUST(write_text(text_of("%s/cgroup.procs", path), text_of("%d", trial->subject.pid)));
}

static void start_subject(struct trial *trial)
{
	start_command("subject", trial->who, trial->cpu, &trial->subject);
	if (!meet_subject(&trial->subject))
		fail("the subject does not start");
	if (trial->way->scope == TREE) {
		MUST(mkdir(CGROUP, 0755));
		join_cgroup(trial, CGROUP);
	}
}

static void work_and_disturb(struct trial *trial)
{
	work(trial);
	for_each_disturbance(each, trial) {
		if (each->busy)
			order(trial, ORDER_KEEP_BUSY, 0);
		if (each->strike)
			each->strike(trial);
		work(trial);
	}
	if (!trial->disturbances[0])
		work(trial);
}

static void measure(struct trial *trial)
{
	const struct way *way = trial->way;

	if (!way->launches) {
		start_subject(trial);
		if (trial->exits && trial->mode == KERNEL)
			order(trial, ORDER_MAP, MAPPED_BYTES);
		truth_follow_subject();
	}
	truth_may_begin();
	way->begin(trial);
	if (*trial->result.refusal)
		return;
	if (way->launches) {
		settle();
		truth_follow_subject();
	}
	truth_has_begun();

	if (way->launches && trial->mode == KERNEL)
		order(trial, ORDER_MAP, MAPPED_BYTES);
	work_and_disturb(trial);
	if (trial->exits)
		dismiss(&trial->subject);

	truth_may_end();
	way->end(trial);
	truth_has_ended();
}

/* @start is from truth_calibrate(). */
enum verdict run_trial(struct trial *trial, const uint64_t start[NR_MODES])
{
	const struct way *way = trial->way;
	const bool watchdog = !way->leases && one_in(2);

	trial->cpu = way->one_core_type ? 1 : 1 + (int)below(2);
	if (way->cpus && !(way->cpus & BIT(trial->cpu)))
		trial->cpu = 3 - trial->cpu;
	trial->exits = way->launches;

	MUST(write_text("/proc/sys/kernel/nmi_watchdog", watchdog ? "1" : "0"));
	truth_init(trial, start);
	for_each_disturbance(each, trial)
		if (each->before)
			each->before(trial);
	measure(trial);
	return judge(trial);
}
