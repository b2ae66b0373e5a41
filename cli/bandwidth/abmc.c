// SPDX-License-Identifier: LGPL-2.1-or-later
#include <cpuid.h>
#include <errno.h>
#include <math.h>
#include <sys/param.h>

#include "abmc.h"
#include "common/cli.h"

const struct column columns[NR_COLUMNS] = {
	{ "local read",   "local_reads",      0x01 },
	{ "remote read",  "remote_reads",     0x02 },
	{ "slow read",    "slow_reads",       0x30 },
	{ "local NT",     "local_nt_writes",  0x04 },
	{ "remote NT",    "remote_nt_writes", 0x08 },
	{ "write-back",   "write_backs",      0x40 },
};

/* Reading a counter is two operations: choose it, and read QM_CTR. */
#define OPS_PER_DOMAIN	(2 * NR_COLUMNS)

/* The first read after an assignment may have no data, says Linux's resctrl.rst. */
#define FIRST_READS	10

/* Half a turn of 44 bits takes that long at 900 GB/s. */
#define UNREAD_TIME_MAX	(600 * NSEC_PER_SEC)

static struct pmcx_msr_op set(const char *name, uint64_t value)
{
	const struct pmcx_bits bits = cli_bits(name);

	return (struct pmcx_msr_op){
		.msr = bits.msr,
		.mask = bits.mask,
		.value = value << bits.shift,
	};
}

static struct pmcx_msr_op assignment(unsigned int counter, uint32_t types)
{
	return set("L3_QOS_ABMC_CFG", set("L3_QOS_ABMC_CFG.BW_TYPE", types).value |
				      set("L3_QOS_ABMC_CFG.CNTR_ID", counter).value |
				      set("L3_QOS_ABMC_CFG.CNTR_EN", 1).value |
				      set("L3_QOS_ABMC_CFG.CFG_EN", 1).value);
}

static struct pmcx_msr_op selection(unsigned int counter)
{
	return set("QM_EVTSEL", set("QM_EVTSEL.EVENT_ID", 1).value |
				set("QM_EVTSEL.EXTENDED", 1).value |
				set("QM_EVTSEL.RMID", counter).value);
}

static void identify(struct abmc *abmc)
{
	const struct pmcx_msr_op on = set("L3_QOS_EXT_CFG.ABMC_EN", 1);
	unsigned int eax, ebx, ecx, edx;

	if (pmcx_msr_query(abmc->dev, PMCX_THIS_CPU, on.msr, on.mask, 0, NULL)) {
		if (pmcx_last_refusal()->reason == PMCX_REASON_ABSENT)
			cli_die("this CPU has no ABMC; try: pmcx stat -a -e l3_misses");
		cli_die("%s", pmcx_error());
	}

	__cpuid_count(0x80000020, 3, eax, ebx, ecx, edx);
	abmc->types = ecx;
	/* AMD leaves the width at 0 where it is 44. */
	__cpuid_count(0xf, 1, eax, ebx, ecx, edx);
	abmc->unit = ebx;
	abmc->wrap_mask = UINT64_MAX >> (64 - 24 - ((eax & 0xff) ?: 20));
	abmc->no_data = cli_bits("QM_CTR.UNAVAILABLE").mask | cli_bits("QM_CTR.ERROR").mask;
}

static int run_on(int dev, const struct pmcx_cpus *cpus, const struct pmcx_msr_op *ops,
		  size_t nr_ops)
{
	struct pmcx_batch *batch;
	int err;

	if (!pmcx_cpus_count(cpus))
		return 0;
	batch = pmcx_batch_open_cpus(dev, cpus, ops, nr_ops, 0);
	err = batch ? pmcx_batch_run(batch) : -errno;
	pmcx_batch_close(batch);
	return err;
}

/* A counter follows one RMID, so all CPUs get the same. */
static int enable_cpus(struct abmc *abmc, const struct pmcx_cpus *online)
{
	const struct pmcx_msr_op ops[] = {
		set("L3_QOS_EXT_CFG.ABMC_EN", 1),
		set("PQR_ASSOC.RMID", 0),
	};
	struct pmcx_cpus cpus = {};
	int err;

	pmcx_for_each_cpu(cpu, online)
		if (!pmcx_cpus_has(&abmc->enabled, cpu))
			pmcx_cpus_add(&cpus, cpu);
	err = run_on(abmc->dev, &cpus, ops, ARRAY_SIZE(ops));
	if (!err)
		pmcx_for_each_cpu(cpu, &cpus)
			pmcx_cpus_add(&abmc->enabled, cpu);
	return err;
}

/* Its index, or if it is not known the number of domains. */
static size_t domain_of(const struct abmc *abmc, unsigned int cpu)
{
	size_t i = 0;

	while (i < abmc->nr_domains && !pmcx_cpus_has(&abmc->domains[i].cpus, cpu))
		i++;
	return i;
}

/* Returns the index of its domain, which may be new, or an error. */
static int place_cpu(struct abmc *abmc, int cpu)
{
	size_t index = domain_of(abmc, cpu);
	struct pmcx_cpus siblings;
	struct domain *domain;
	int err;

	if (index < abmc->nr_domains)
		return (int)index;
	err = pmcx_domain_cpus(&siblings, cpu, PMCX_DOMAIN_L3);
	if (err)
		return err;
	pmcx_for_each_cpu(sibling, &siblings)
		index = MIN(index, domain_of(abmc, sibling));

	domain = &abmc->domains[index];
	if (index == abmc->nr_domains) {
		*domain = (struct domain){ .reader = -1, .began = abmc->began };
		abmc->nr_domains++;
	}
	pmcx_for_each_cpu(sibling, &siblings)
		pmcx_cpus_add(&domain->cpus, sibling);
	domain->marks |= PMCX_COUNT_OFFLINE;
	return (int)index;
}

static struct pmcx_batch *open_reads(const struct abmc *abmc, const struct pmcx_cpus *cpus)
{
	struct pmcx_msr_op ops[OPS_PER_DOMAIN];

	for (size_t i = 0; i < NR_COLUMNS; i++) {
		ops[2 * i] = selection(i);
		ops[2 * i + 1] = (struct pmcx_msr_op){ .msr = cli_bits("QM_CTR").msr };
	}
	return pmcx_batch_open_cpus(abmc->dev, cpus, ops, ARRAY_SIZE(ops), 0);
}

/* Returns whether every counter that can have data has some. */
static bool take_origin(const struct abmc *abmc, struct domain *domain,
			const struct pmcx_msr_result *results)
{
	bool ready = true;

	for (size_t i = 0; i < NR_COLUMNS; i++) {
		domain->counters[i].last = results[2 * i + 1].value;
		if (columns[i].types & abmc->types)
			ready &= !(domain->counters[i].last & abmc->no_data);
	}
	domain->read = results->time;
	return ready;
}

static int assign_counters(const struct abmc *abmc, struct domain *domain, int cpu)
{
	struct pmcx_msr_op assignments[NR_COLUMNS];
	struct pmcx_cpus one = {};
	struct pmcx_batch *reads;
	int err;

	for (size_t i = 0; i < NR_COLUMNS; i++)
		assignments[i] = assignment(i, columns[i].types & abmc->types);
	pmcx_cpus_add(&one, cpu);
	err = run_on(abmc->dev, &one, assignments, NR_COLUMNS);
	reads = err ? NULL : open_reads(abmc, &one);
	if (!reads)
		return err ?: -errno;

	for (int try = 0; try < FIRST_READS; try++) {
		err = pmcx_batch_run(reads);
		if (err || take_origin(abmc, domain, pmcx_batch_results(reads)))
			break;
		if (try)
			usleep(1000);
	}
	pmcx_batch_close(reads);
	if (!err)
		domain->reader = cpu;
	return err;
}

static void list_readers(const struct abmc *abmc, struct pmcx_cpus *readers)
{
	*readers = (struct pmcx_cpus){};
	for (size_t i = 0; i < abmc->nr_domains; i++)
		if (abmc->domains[i].reader >= 0)
			pmcx_cpus_add(readers, abmc->domains[i].reader);
}

/* Does what the CPUs that are online still lack. */
static int set_up(struct abmc *abmc)
{
	struct pmcx_cpus cpus;
	int err = pmcx_cpus_online(&cpus) ?: enable_cpus(abmc, &cpus);

	if (err)
		return err;
	pmcx_for_each_cpu(cpu, &cpus) {
		const int index = place_cpu(abmc, cpu);

		if (index < 0)
			return index;
		if (abmc->domains[index].reader < 0)
			err = assign_counters(abmc, &abmc->domains[index], cpu);
		if (err)
			return err;
	}
	list_readers(abmc, &cpus);
	abmc->reads = open_reads(abmc, &cpus);
	return abmc->reads ? 0 : -errno;
}

/* The module takes an assignment back when the CPU that made it goes, or the machine sleeps. */
static void note_changes(struct abmc *abmc)
{
	for (struct domain *domain = abmc->domains; domain < abmc->domains + abmc->nr_domains;
	     domain++) {
		pmcx_for_each_cpu(cpu, &domain->cpus)
			domain->marks |= pmcx_hotplug_marks(abmc->hotplug, cpu);
		if (domain->reader < 0 || !pmcx_hotplug_marks(abmc->hotplug, domain->reader))
			continue;
		domain->reader = -1;
		for (size_t i = 0; i < NR_COLUMNS; i++)
			domain->counters[i].lost = true;
	}

	/* A CPU that came and went unseen may belong to any domain. */
	for (unsigned int cpu = 0; cpu < pmcx_hotplug_nr_cpus(abmc->hotplug); cpu++) {
		if (pmcx_hotplug_online(abmc->hotplug, cpu) ||
		    domain_of(abmc, cpu) < abmc->nr_domains)
			continue;
		for (size_t i = 0; i < abmc->nr_domains; i++)
			abmc->domains[i].marks |= pmcx_hotplug_marks(abmc->hotplug, cpu);
	}
	pmcx_batch_close(abmc->reads);
	abmc->reads = NULL;
}

static void take_counts(const struct abmc *abmc, struct domain *domain,
			const struct pmcx_msr_result *results)
{
	const bool late = results->time - domain->read > UNREAD_TIME_MAX;

	for (size_t i = 0; i < NR_COLUMNS; i++) {
		struct counter *counter = &domain->counters[i];
		const uint64_t now = results[2 * i + 1].value;
		const uint64_t step = (now - counter->last) & abmc->wrap_mask;
		const bool no_data = (now | counter->last) & abmc->no_data;
		/* A counter that has fallen was assigned again. */
		const bool fell = !late && !no_data && step > abmc->wrap_mask / 2;

		counter->lost |= no_data || late || fell;
		counter->count += step;
		counter->last = now;
		domain->marks |= fell ? PMCX_COUNT_OVERWRITTEN : 0;
	}
	domain->marks |= late ? PMCX_COUNT_MISSED : 0;
	domain->read = results->time;
}

int abmc_read(struct abmc *abmc)
{
	const struct pmcx_msr_result *results;
	struct pmcx_cpus readers;

	for (bool done = false; !done;) {
		const bool reading = abmc->reads;
		const int err = reading ? pmcx_batch_run(abmc->reads) : set_up(abmc);
		const int changes = pmcx_hotplug_update(abmc->hotplug);

		if (changes < 0 || (err && !changes))
			return changes ?: err;
		if (changes)
			note_changes(abmc);
		done = reading && !changes;
	}

	results = pmcx_batch_results(abmc->reads);
	abmc->read = results->time;
	list_readers(abmc, &readers);
	pmcx_for_each_cpu(cpu, &readers) {
		take_counts(abmc, &abmc->domains[domain_of(abmc, cpu)], results);
		results += OPS_PER_DOMAIN;
	}
	return 0;
}

/* A read by the holder fails if someone has changed what the holder wrote on that CPU. */
int abmc_verify(const struct abmc *abmc)
{
	const struct pmcx_msr_op read = { .msr = cli_bits("PQR_ASSOC").msr };
	struct pmcx_cpus cpus = {};
	int err;

	pmcx_for_each_cpu(cpu, &abmc->enabled)
		if (pmcx_hotplug_online(abmc->hotplug, cpu))
			pmcx_cpus_add(&cpus, cpu);
	err = run_on(abmc->dev, &cpus, &read, 1);
	return pmcx_last_refusal()->reason == PMCX_REASON_CPU_OFFLINE ? 0 : err;
}

double abmc_rate(const struct abmc *abmc, const struct domain *domain, size_t column)
{
	const struct counter *counter = &domain->counters[column];

	if (counter->lost || domain->reader < 0 || !(columns[column].types & abmc->types))
		return NAN;
	return (double)counter->count * abmc->unit * NSEC_PER_SEC /
	       (double)(domain->read - domain->began);
}

void abmc_next_interval(struct abmc *abmc)
{
	abmc->began = abmc->read;
	for (struct domain *domain = abmc->domains; domain < abmc->domains + abmc->nr_domains;
	     domain++) {
		domain->began = domain->reader < 0 ? abmc->read : domain->read;
		domain->marks = 0;
		for (size_t i = 0; i < NR_COLUMNS; i++)
			domain->counters[i] = (struct counter){ .last = domain->counters[i].last };
	}
}

void abmc_open(struct abmc *abmc)
{
	abmc->dev = cli_check(cli_open(O_RDWR));
	identify(abmc);
	abmc->hotplug = cli_check_ptr(pmcx_hotplug_open(abmc->dev));
	abmc->domains = cli_allocated(calloc(pmcx_hotplug_nr_cpus(abmc->hotplug),
					     sizeof(*abmc->domains)));
	cli_check(abmc_read(abmc));
	abmc_next_interval(abmc);
}
