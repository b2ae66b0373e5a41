// SPDX-License-Identifier: LGPL-2.1-or-later
/* Prints the instructions and their rate per cycle of each cgroup, once a second. */
#include <fcntl.h>
#include <limits.h>
#include <pmcx.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { CYCLES, INSTRUCTIONS, NR_EVENTS };

static int fail(void)
{
	fprintf(stderr, "%s\n", pmcx_error());
	return EXIT_FAILURE;
}

static int print_row(const struct pmcx_table *table, unsigned int row)
{
	const struct pmcx_count *counts = &table->counts[(size_t)row * NR_EVENTS];
	const uint32_t marks = counts[CYCLES].status | counts[INSTRUCTIONS].status;
	char path[PATH_MAX];

	if (!counts[CYCLES].value && !marks)
		return 0;
	if (pmcx_table_path(table, row, path, sizeof(path)) < 0)
		return -1;
	printf("%16llu %5.2f  .%s%s%s%s\n", counts[INSTRUCTIONS].value,
	       (double)counts[INSTRUCTIONS].value / (double)counts[CYCLES].value, path,
	       table->rows[row].flags & PMCX_ROW_REMOVED ? " (removed)" : "",
	       marks ? ", not exact: " : "", pmcx_mark_name(marks));
	return 0;
}

int main(int argc, char **argv)
{
	struct pmcx_event events[NR_EVENTS];
	struct pmcx_set_options options = {
		.size = sizeof(options),
		.events = events,
		.nr_events = NR_EVENTS,
		.scope = PMCX_SCOPE_CGROUP,
	};
	const struct pmcx_table *table;
	struct pmcx_set *set;
	int dev;

	if (argc != 3) {
		fprintf(stderr, "Usage: %s CGROUP-DIRECTORY SECONDS\n", argv[0]);
		return 2;
	}
	options.target = open(argv[1], O_RDONLY | O_DIRECTORY);
	if (options.target < 0) {
		perror(argv[1]);
		return EXIT_FAILURE;
	}
	dev = pmcx_open(O_RDONLY);
	if (dev < 0 ||
	    pmcx_event_parse("cycles,instructions", PMCX_RIGHT_KERNEL, events, NR_EVENTS) < 0)
		return fail();
	set = pmcx_set_open(dev, &options);
	if (!set)
		return fail();

	for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
		printf("%16s %5s  cgroup\n", "instructions", "IPC");
		fflush(stdout);
		sleep(1);
		table = pmcx_set_table(set);
		if (!table)
			return fail();
		for (unsigned int row = 0; row < table->nr_rows; row++)
			if (print_row(table, row) < 0)
				return fail();
	}
	pmcx_set_close(set);
	return 0;
}
