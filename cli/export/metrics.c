// SPDX-License-Identifier: LGPL-2.1-or-later
#include <string.h>

#include "common/cli.h"
#include "common/json.h"
#include "metrics.h"

#define NUMBER_MAX	32

static const struct {
	const char *name;
	const char *type;
	const char *help;
} metrics[NR_METRICS] = {
	[METRIC_CGROUP_EVENTS] = { "pmcx_cgroup_events_total", "counter",
		"Events of a cgroup and all its descendants." },
	[METRIC_CGROUP_MISSED] = { "pmcx_cgroup_missed_seconds_total", "counter",
		"CPU time of a cgroup in which the event had no counter." },
	[METRIC_CGROUP_MARK] = { "pmcx_cgroup_mark", "gauge",
		"What could not be followed in a cgroup." },
	[METRIC_CGROUPS_OMITTED] = { "pmcx_cgroups_omitted", "gauge",
		"Cgroups without a series, because their paths are too long." },
	[METRIC_CPU_EVENTS] = { "pmcx_cpu_events_total", "counter",
		"Events of a CPU." },
	[METRIC_CPU_MISSED] = { "pmcx_cpu_missed_seconds_total", "counter",
		"Time in which the event had no counter on a CPU." },
	[METRIC_UNCORE_EVENTS] = { "pmcx_uncore_events_total", "counter",
		"Events of an L3 domain or another unit that CPUs share." },
	[METRIC_UNCORE_MISSED] = { "pmcx_uncore_missed_seconds_total", "counter",
		"Time in which the event had no counter in such a unit." },
	[METRIC_EVENT_UP] = { "pmcx_event_up", "gauge",
		"Whether the event is being counted." },
	[METRIC_EVENT_ERROR] = { "pmcx_event_error", "gauge",
		"Why an event is not being counted." },
	[METRIC_EVENT_MARK] = { "pmcx_event_mark", "gauge",
		"What has interrupted the counting of an event." },
	[METRIC_ENERGY] = { "pmcx_energy_joules_total", "counter",
		"Energy used." },
	[METRIC_REGISTER_COUNTS] = { "pmcx_register_counts_total", "counter",
		"How far a counting register has advanced, across wraps." },
	[METRIC_REGISTER_VALUE] = { "pmcx_register_value", "gauge",
		"The value of a register or a field." },
	[METRIC_REGISTER_UP] = { "pmcx_register_up", "gauge",
		"Whether the register is being read in every domain." },
	[METRIC_REGISTER_ERROR] = { "pmcx_register_error", "gauge",
		"Why a register is not being read." },
	[METRIC_REGISTER_MARK] = { "pmcx_register_mark", "gauge",
		"Why the total of a register lacks some time since the start." },
	[METRIC_BUILD] = { "pmcx_build_info", "gauge",
		"The exporter's version." },
};

/* The format wants the samples of a metric together. */
static struct text samples[NR_METRICS];

/* Returns the end of @text, with room after it that is not yet touched, and so costs nothing. */
static char *reserve(struct text *text, size_t more)
{
	if (text->size + more >= text->room) {
		text->room = 2 * (text->size + more) + 1;
		text->data = cli_allocated(realloc(text->data, text->room));
	}
	return text->data + text->size;
}

void text_append(struct text *text, const char *data, size_t size)
{
	if (size)
		memcpy(reserve(text, size), data, size);
	text->size += size;
}

static bool is_ascii(const char *text, size_t size)
{
	uint64_t bits = 0, word;

	for (; size >= sizeof(word); size -= sizeof(word), text += sizeof(word)) {
		memcpy(&word, text, sizeof(word));
		bits |= word;
	}
	while (size--)
		bits |= (unsigned char)*text++;
	return !(bits & 0x8080808080808080);
}

static void add_escaped(struct text *text, const char *value, size_t size)
{
	char *end = reserve(text, 2 * size);

	for (;; value++) {
		const size_t plain = strcspn(value, "\\\"\n");

		end = mempcpy(end, value, plain);
		value += plain;
		if (!*value)
			break;
		*end++ = '\\';
		*end++ = *value == '\n' ? 'n' : *value;
	}
	text->size = end - text->data;
}

/* Prometheus drops the whole scrape for one label that is not UTF-8. */
bool text_append_value(struct text *text, const char *value)
{
	const size_t size = strlen(value);
	json_t *json = is_ascii(value, size) ? NULL : cli_json_text(value);
	const size_t new_size = json ? json_string_length(json) : size;

	add_escaped(text, json ? json_string_value(json) : value, new_size);
	json_decref(json);
	return new_size == size;
}

void label_add(struct text *labels, const char *name, const char *value)
{
	text_append(labels, name, strlen(name));
	text_append(labels, "=\"", 2);
	text_append_value(labels, value);
	text_append(labels, "\",", 2);
}

const struct text *label_text(const char *name, const char *value)
{
	static struct text label;

	label.size = 0;
	label_add(&label, name, value);
	return &label;
}

/* printf() would cost more than all the rest of a sample. */
static const char *decimal(uint64_t value, char digits[NUMBER_MAX])
{
	char *start = digits + NUMBER_MAX - 1;

	*start = '\0';
	do {
		*--start = '0' + value % 10;
		value /= 10;
	} while (value);
	return start;
}

const struct text *label_number(const char *name, unsigned int value)
{
	char digits[NUMBER_MAX];

	return label_text(name, decimal(value, digits));
}

static void add_header(enum metric metric)
{
	const char *name = metrics[metric].name;
	char header[256];

	text_append(&samples[metric], header,
		    snprintf(header, sizeof(header), "# HELP %s %s\n# TYPE %s %s\n", name,
			     metrics[metric].help, name, metrics[metric].type));
}

static void add_sample(enum metric metric, const struct text *what, const struct text *where,
		       const char *value)
{
	const size_t labels = (what ? what->size : 0) + (where ? where->size : 0);
	struct text *text = &samples[metric];
	char *end;

	if (!text->size)
		add_header(metric);
	end = reserve(text, strlen(metrics[metric].name) + labels + NUMBER_MAX + sizeof("{}\n"));
	end = stpcpy(end, metrics[metric].name);
	if (labels) {
		*end++ = '{';
		end = what ? mempcpy(end, what->data, what->size) : end;
		end = where ? mempcpy(end, where->data, where->size) : end;
		end[-1] = '}';
	}
	*end++ = ' ';
	end = stpcpy(end, value);
	*end++ = '\n';
	text->size = end - text->data;
}

void metric_count(enum metric metric, const struct text *what, const struct text *where,
		  uint64_t value)
{
	char digits[NUMBER_MAX];

	add_sample(metric, what, where, decimal(value, digits));
}

void metric_real(enum metric metric, const struct text *what, const struct text *where,
		 double value)
{
	char digits[NUMBER_MAX];

	snprintf(digits, sizeof(digits), "%.15g", value);
	add_sample(metric, what, where, digits);
}

/* The first is by far the largest, and is not copied. */
struct text metrics_take(void)
{
	struct text all = samples[0];

	for (size_t i = 1; i < NR_METRICS; i++) {
		text_append(&all, samples[i].data, samples[i].size);
		free(samples[i].data);
	}
	memset(samples, 0, sizeof(samples));
	return all;
}
