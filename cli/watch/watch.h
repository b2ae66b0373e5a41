/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the files of pmcx watch share. */
#ifndef CLI_WATCH_H
#define CLI_WATCH_H

#include <pmcx.h>

/* A table, unless there is @json or a @separator. */
struct watch_format {
	bool json;
	const char *separator;
	size_t name_width;
};

enum watch_unit {
	WATCH_PLAIN,
	WATCH_EVENTS,
	WATCH_ENERGY,
	WATCH_FREQUENCY,
};

/*
 * @time is in seconds from the start. A @total or @rate that there is not is NAN.
 * @flags are PMCX_VALUE_*.
 */
struct watch_row {
	long double total;
	double time;
	unsigned int cpu;
	const char *name;
	bool has_value;
	uint64_t value;
	double rate;
	enum watch_unit unit;
	enum pmcx_reason reason;
	uint16_t flags;
};

void watch_print_header(const struct watch_format *format);
void watch_print(const struct watch_format *format, const struct watch_row *row);
void watch_print_lost(const struct watch_format *format, const struct pmcx_lost *lost);

/* The TSC's rate, which the kernel does not publish. Measuring it takes 5 ms. */
double watch_tsc_mhz(void);

#endif
