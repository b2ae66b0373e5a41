// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Programs counter 0 by hand, on AMD or Intel, and makes it overflow. Needs root,
 * and the PMU to itself: sysctl kernel.nmi_watchdog=0.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pmcx.h>
#include <sched.h>
#include <stdio.h>

#define INSTRUCTIONS	0xc0

static int check(int result)
{
	if (result < 0)
		errx(1, "%s", pmcx_error());
	return result;
}

int main(void)
{
	const int dev = pmcx_open(O_RDWR), cpu = sched_getcpu();
	struct pmcx_cpus cpus = {};
	uint64_t count, overflow;
	struct pmcx_pmc *pmc;
	int marks;

	check(dev);
	pmcx_cpus_add(&cpus, cpu);
	if (sched_setaffinity(0, sizeof(cpus), (cpu_set_t *)&cpus))
		err(1, "cannot stay on CPU %d", cpu);

	pmc = pmcx_pmc_open(dev, &cpus);
	check(pmc ? 0 : -1);
	check(pmcx_pmc_program(pmc, 0, INSTRUCTIONS | PMCX_PMC_USER));
	check(pmcx_pmc_overflow_after(pmc, 0, 1000000));

	check(pmcx_pmc_start(pmc));
	for (volatile int i = 0; i < 1000000; i++)
		;
	check(pmcx_pmc_stop(pmc));

	check(pmcx_pmc_read(pmc));
	marks = check(pmcx_pmc_count(pmc, cpu, 0, &count));
	if (marks)
		errx(1, "the count is not whole: %s", pmcx_mark_name(marks));
	check(pmcx_pmc_overflow_get(pmc, cpu, &overflow));
	printf("%" PRIu64 " instructions; overflow status %#" PRIx64 "\n", count, overflow);
	pmcx_pmc_close(pmc);
}
