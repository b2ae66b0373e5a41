// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * perf's own names for a CPU's events. They are text, which costs nothing to
 * load, in rows like
 *
 *	l3_lookup_state.* amd_l3 event=0x4,umask 123 all_l3_req_typs=ff 456 l3_miss=1 l3_hit=fe
 *
 * Those are the start of a name, the PMU, terms, and then items. Each item is an
 * event: it ends the name, and gives the last term its value in hex. A word
 * among the items has a letter for each table that those after it belong to.
 * There is a table for each kind of core; table 0 is for one that is not known.
 * The rows that start with the star come first, and the others are sorted.
 */
#include <stdio.h>
#include <string.h>

#include "internal.h"

#define KEY_LENGTH	3	/* of the shortest start of a name, "rs." */

static const char zen_rows[] =
#include "zen-table.h"
	"";

static const char intel_rows[] =
#include "intel-table.h"
	"";

static const char *next_word(const char *text)
{
	return strchr(text, ' ') + 1;
}

static int length_to(const char *text, char end)
{
	return strchr(text, end) - text;
}

/* Bit n is set if the word of @letters has the CPU's table n. */
static unsigned int tables_among(const struct cpu *cpu, const char *letters)
{
	unsigned int tables = 0;

	for (size_t i = 0; cpu->tables[i]; i++)
		if (memchr(letters, cpu->tables[i], length_to(letters, ' ')))
			tables |= 1U << i;
	return tables;
}

/* Takes the row's next item that is called @name, or any if that is NULL. */
static bool next_item(const struct cpu *cpu, const char *name, struct table_event *event)
{
	const char *stem = event->row, *pmu = next_word(stem), *terms = next_word(pmu);
	const int stem_length = length_to(stem, '*');

	if (!event->item)
		event->item = strchr(terms, ' ');
	while (*event->item == ' ') {
		const char *item = event->item + 1, *value;
		const int length = strcspn(item, "= ");

		event->item = strpbrk(item, "\n ");
		if (item[length] != '=') {
			event->tables = tables_among(cpu, item);
			continue;
		}
		if (!event->tables)
			continue;
		if (name && (strncasecmp(name + stem_length, item, length) != 0 ||
			     name[stem_length + length]))
			continue;

		value = item + length + 1;
		snprintf(event->pmu, sizeof(event->pmu), "%.*s", length_to(pmu, ' '), pmu);
		snprintf(event->name, sizeof(event->name), "%.*s%.*s", stem_length, stem, length,
			 item);
		snprintf(event->terms, sizeof(event->terms), "%.*s=0x%.*s", length_to(terms, ' '),
			 terms, (int)(event->item - value), value);
		return true;
	}
	return false;
}

/* The first row from @low on that may have @name, or else @end. */
static const char *find_row(const char *low, const char *end, const char *name)
{
	const char *high = end;

	if (!name || *low == '*' || !strncasecmp(low, name, KEY_LENGTH))
		return low;
	while (low < high) {
		const char *middle = low + (high - low) / 2;
		const char *before = memrchr(low, '\n', middle - low);
		const char *row = before ? before + 1 : low;

		if (strncasecmp(row, name, KEY_LENGTH) < 0)
			low = strchr(middle, '\n') + 1;
		else
			high = row;
	}
	return strncasecmp(low, name, KEY_LENGTH) ? end : low;
}

/*
 * Moves @event, which starts zeroed, to the next one of any of @cpu's tables.
 * With a @name, in which libpfm4's colons may stand for dots, it skips all others.
 */
bool table_next(const struct cpu *cpu, const char *name, struct table_event *event)
{
	const bool intel = cpu->vendor == PMCX_VENDOR_INTEL;
	const char *rows = intel ? intel_rows : zen_rows;
	const char *end = rows + (intel ? sizeof(intel_rows) : sizeof(zen_rows)) - 1;
	char dotted[TEXT_MAX];

	if (name) {
		snprintf(dotted, sizeof(dotted), "%s", name);
		for (char *colon = dotted; (colon = strchr(colon, ':'));)
			*colon = '.';
		name = dotted;
	}
	for (event->row = event->row ?: rows; event->row < end; event->item = NULL) {
		if ((!name || !strncasecmp(name, event->row, length_to(event->row, '*'))) &&
		    next_item(cpu, name, event))
			return true;
		event->row = find_row(strchr(event->row, '\n') + 1, end, name);
	}
	return false;
}

/* The generic names are the kernel's, though a table may say what it makes of one. */
bool table_has(const struct cpu *cpu, const char *name)
{
	return !pmcx_event_lookup(name, &(struct pmcx_event){}) &&
	       table_next(cpu, name, &(struct table_event){});
}

/* Whether the tables of @cpu agree on an event that table_next() gave. */
static bool is_certain(const struct cpu *cpu, const struct table_event *event)
{
	return event->tables + 1 == 1U << strlen(cpu->tables);
}

/* A kernel that does not name the slots counter may take its code for a general counter's. */
static int check_slots(const struct cpu *cpu, const struct pmu *pmu,
		       const struct table_event *event)
{
	char terms[TEXT_MAX];

	if (!cpu->local || strcmp(pmu_event_name(event->name), "slots") != 0 ||
	    pmu_event(pmu, "slots", terms, NULL))
		return 0;
	return pmcx_fail(-ENODEV, "the kernel has no slots counter here; use topdown.slots_p");
}

/* Returns 1 if @pmu has no event of that name. */
int table_find(const struct cpu *cpu, const struct pmu *pmu, const char *name,
	       struct table_event *event)
{
	const struct cpu core = cpu_of_pmu(cpu, pmu->name);

	*event = (struct table_event){};
	if (!table_next(&core, name, event) || !pmu_matches(pmu, event->pmu))
		return 1;
	if (is_certain(&core, event))
		return check_slots(cpu, pmu, event);
	if (cpu->hybrid)
		return pmcx_fail(-EOPNOTSUPP, "it depends on the type of core, %s",
				 "and this kernel has one PMU for all of them; use a newer kernel");
	return pmcx_fail(-EINVAL, "it depends on the stepping; add that to the CPU, as in %s-4",
			 cpu->id);
}

/* An event that several types of core have is visited for each. */
void table_names(const struct cpu *cpu, name_visitor *visit, void *data)
{
	struct table_event event = {};
	struct pmcx_event generic;

	while (table_next(cpu, NULL, &event)) {
		if (pmcx_event_lookup(event.name, &generic))
			continue;
		if (cpu->hybrid && !strcmp(event.pmu, "cpu")) {
			for (size_t i = 0; i < CORE_TYPES; i++)
				if (event.tables >> i & 1)
					visit(event.name, core_types[i], "perf", data);
		} else if (is_certain(cpu, &event)) {
			visit(event.name, event.pmu, "perf", data);
		}
	}
}
