// SPDX-License-Identifier: GPL-2.0
/* Compiled as C++: every public header, and a count of a known loop. */
#include <pmcx.h>
#include <pmcx/events.h>
#include <stdio.h>

#include "lib/machine.h"

int main(void)
{
	struct pmcx_set *set = pmcx_count("instructions:u");
	uint64_t before = 0, after = 0;
#ifdef __cplusplus
	/* No function may hide these names. */
	pmcx_count total;
	pmcx_info info;
#else
	struct pmcx_count total;
	struct pmcx_info info;
#endif

	if (!set || pmcx_set_values(set, &before))
		return 1;
	spin(1000000);
	if (pmcx_set_values(set, &after))
		return 1;
	if (pmcx_set_read(set, &total) || total.value < after || pmcx_info(pmcx_open(0), &info))
		return 1;
	printf("%llu\n", (unsigned long long)(after - before));
	return 0;
}
