/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the output formats of pmcx stat share. */
#ifndef CLI_STAT_PRINT_H
#define CLI_STAT_PRINT_H

#include "stat.h"

struct line {
	long double value;
	const struct row *row;
	const char *name, *unit;
	const char *absence;	/* stands for the value, unless NULL */
	int decimals;
	double time;		/* of the interval's end, in seconds from the start */
	uint64_t counted;	/* nanoseconds */
	double share, spread;	/* percentages */
	struct derived derived;
	unsigned int marks;
};

struct printer {
	void (*heading)(const struct session *session);
	void (*line)(const struct session *session, const struct line *line);
	void (*footing)(const struct session *session);
};

extern const struct printer table_printer, csv_printer, json_printer;

/* The names of those marks, with spaces between. */
void print_marks(FILE *file, uint32_t marks);

#endif
