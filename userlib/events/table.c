// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * perf's own names for a CPU's events. A table is text, which costs nothing to
 * load, in rows like
 *
 *	456 amd_l3 l3_lookup_state.* event=0x4,umask l3_miss=1 l3_hit=fe
 *
 * Those are the generations of Zen, the PMU, a name, terms, and then items. Each
 * item is an event: it ends the name, and gives the last term its value in hex.
 */
#include <stdio.h>
#include <string.h>

#include "internal.h"

/* Each table starts with what Linux maps the generic names to, for want of sysfs. */
static const char zen_table[] =
	"0123456 cpu * config cycles=76 instructions=c0 branches=c2 branch-misses=c3\n"
	"123456 cpu * config cache-references=ff60 cache-misses=964\n"
	"1 cpu * config stalled-cycles-frontend=287 stalled-cycles-backend=187\n"
	"23456 cpu * config stalled-cycles-frontend=a9\n"
	"456 cpu * config ref-cycles=100000120\n"
#include "zen-table.h"
	"";

/*
 * Intel's architectural events. libpfm4 has the others, but it does not know
 * every CPU, and gives fixed counters' events codes that Linux does not take.
 */
static const char intel_table[] =
	"0 cpu * config cycles=3c instructions=c0 branches=c4 branch-misses=c5 "
	"cache-references=4f2e cache-misses=412e bus-cycles=13c ref-cycles=300\n"
	"0 cpu inst_retired.* event any=c0 any_p=c0\n"
	"0 cpu cpu_clk_unhalted.* event thread=3c thread_p=3c core=3c core_p=3c\n"
	"0 cpu cpu_clk_unhalted.* event=0,umask ref_tsc=3\n"
	"0 cpu longest_lat_cache.* event=0x2e,umask miss=41 reference=4f\n"
	"0 cpu br_* event inst_retired.all_branches=c4 misp_retired.all_branches=c5\n";

static const char *next_word(const char *text)
{
	return strchr(text, ' ') + 1;
}

static int length_to(const char *text, char end)
{
	return strchr(text, end) - text;
}

static bool row_may_have(const char *row, const struct cpu *cpu, const char *name)
{
	const char *stem = next_word(next_word(row));

	if (cpu && !memchr(row, '0' + cpu->zen, length_to(row, ' ')))
		return false;
	return !name || !strncasecmp(name, stem, length_to(stem, '*'));
}

/* Takes the row's next item that is called @name, or any if that is NULL. */
static bool next_item(struct table_event *event, const char *name)
{
	const char *pmu = next_word(event->row), *stem = next_word(pmu), *terms = next_word(stem);
	const int stem_length = length_to(stem, '*');

	if (!event->item)
		event->item = strchr(terms, ' ');
	while (*event->item == ' ') {
		const char *item = event->item + 1, *value = strchr(item, '=') + 1;
		const int length = value - 1 - item;

		event->item = strpbrk(value, "\n ");
		if (name && (strncasecmp(name + stem_length, item, length) != 0 ||
			     name[stem_length + length]))
			continue;

		snprintf(event->pmu, sizeof(event->pmu), "%.*s", length_to(pmu, ' '), pmu);
		snprintf(event->name, sizeof(event->name), "%.*s%.*s", stem_length, stem, length,
			 item);
		snprintf(event->terms, sizeof(event->terms), "%.*s=0x%.*s", length_to(terms, ' '),
			 terms, (int)(event->item - value), value);
		return true;
	}
	return false;
}

/*
 * Moves @event, which starts zeroed, to the next one of @cpu, or of any Zen if
 * that is NULL. With a @name, it skips all others.
 */
bool table_next(const struct cpu *cpu, const char *name, struct table_event *event)
{
	if (!event->row)
		event->row = cpu && cpu->vendor == PMCX_VENDOR_INTEL ? intel_table : zen_table;

	for (; *event->row; event->row = strchr(event->row, '\n') + 1, event->item = NULL)
		if (row_may_have(event->row, cpu, name) && next_item(event, name))
			return true;
	return false;
}
