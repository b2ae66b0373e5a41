// SPDX-License-Identifier: LGPL-2.1-or-later
/* The shortest way to count something. */
#include <inttypes.h>
#include <pmcx.h>
#include <stdio.h>

int main(void)
{
	struct pmcx_set *set = pmcx_count("instructions:u");
	uint64_t count = 0;
	int marks;

	puts("Hello");
	marks = set ? pmcx_set_values(set, &count) : -1;
	if (marks < 0) {
		fprintf(stderr, "%s\n", pmcx_error());
		return 1;
	}
	printf("That took %" PRIu64 " instructions.\n", count);
	if (marks)
		printf("The count is not exact: %s.\n", pmcx_mark_name(marks));
	return 0;
}
