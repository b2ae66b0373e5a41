// SPDX-License-Identifier: LGPL-2.1-or-later
/* Counts what a region of code costs, less the cost of reading the counters. */
#include <inttypes.h>
#include <pmcx.h>
#include <stdio.h>

enum { CYCLES, INSTRUCTIONS, NR_EVENTS };

static void region(unsigned int rounds)
{
	for (volatile unsigned int i = 0; i < rounds; i++)
		;
}

static int fail(void)
{
	fprintf(stderr, "%s\n", pmcx_error());
	return 1;
}

int main(void)
{
	struct pmcx_set *set = pmcx_count("cycles:u,instructions:u");
	uint64_t overhead[NR_EVENTS], before[NR_EVENTS] = {}, after[NR_EVENTS] = {};

	if (!set || pmcx_set_overhead(set, overhead) < 0)
		return fail();
	printf("Reading by %s\n", pmcx_set_is_mapped(set) ? "RDPMC" : "ioctl");

	for (unsigned int rounds = 1000; rounds <= 100000; rounds *= 10) {
		int marks = pmcx_set_values(set, before);

		region(rounds);
		marks |= pmcx_set_values(set, after);
		if (marks < 0)
			return fail();
		for (int i = 0; i < NR_EVENTS; i++)
			after[i] -= before[i] + overhead[i];
		printf("%6u rounds: %8" PRId64 " cycles, %8" PRId64 " instructions%s%s\n", rounds,
		       (int64_t)after[CYCLES], (int64_t)after[INSTRUCTIONS],
		       marks ? ", not exact: " : "", pmcx_mark_name(marks));
	}
	pmcx_set_close(set);
	return 0;
}
