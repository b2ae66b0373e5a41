// SPDX-License-Identifier: GPL-2.0
/* A program that knows pmcx only as it is installed. */
#include <err.h>
#include <pmcx.h>
#include <pmcx/events.h>

int main(void)
{
	struct pmcx_set *set = pmcx_count("instructions:u");
	struct pmcx_events *events = pmcx_events_new(NULL, 0);
	uint64_t instructions = 0;

	if (!set || pmcx_set_values(set, &instructions) || !events ||
	    pmcx_events_add(events, "ex_ret_brn") < 0)
		errx(1, "%s", pmcx_error());
	return !instructions;
}
