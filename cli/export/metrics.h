/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One scrape, in Prometheus's text format. Samples may be added in any order. */
#ifndef EXPORT_METRICS_H
#define EXPORT_METRICS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Not terminated by a NUL. */
struct text {
	char *data;
	size_t size;
	size_t room;
};

enum metric {
	METRIC_CGROUP_EVENTS,
	METRIC_CGROUP_MISSED,
	METRIC_CGROUP_MARK,
	METRIC_CGROUPS_OMITTED,
	METRIC_CPU_EVENTS,
	METRIC_CPU_MISSED,
	METRIC_UNCORE_EVENTS,
	METRIC_UNCORE_MISSED,
	METRIC_EVENT_UP,
	METRIC_EVENT_ERROR,
	METRIC_EVENT_MARK,
	METRIC_ENERGY,
	METRIC_REGISTER_COUNTS,
	METRIC_REGISTER_VALUE,
	METRIC_REGISTER_UP,
	METRIC_REGISTER_ERROR,
	METRIC_REGISTER_MARK,
	METRIC_BUILD,
	NR_METRICS
};

void text_append(struct text *text, const char *data, size_t size);

/* As in a label. Returns false if @value is not UTF-8, and so could not be kept exactly. */
bool text_append_value(struct text *text, const char *value);

void label_add(struct text *labels, const char *name, const char *value);

/* Each makes a list of one label, which lasts until the next call of either. */
const struct text *label_text(const char *name, const char *value);
const struct text *label_number(const char *name, unsigned int value);

/* A sample has the labels of @what and then those of @where. Either may be NULL. */
void metric_count(enum metric metric, const struct text *what, const struct text *where,
		  uint64_t value);
void metric_real(enum metric metric, const struct text *what, const struct text *where,
		 double value);

/* Ends the scrape. The caller frees the data. */
struct text metrics_take(void);

#endif
