// SPDX-License-Identifier: LGPL-2.1-or-later
/* PMUs as sysfs describes them. Nothing is read before a name needs it. */
#include <ctype.h>
#include <dirent.h>
#include <fnmatch.h>
#include <limits.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

/* Reads @pmu's file @prefix@name@suffix into TEXT_MAX bytes. */
static bool read_file(const struct pmu *pmu, const char *prefix, const char *name,
		      const char *suffix, char *text)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), LIB_PMUS "/%s/%s%s%s", pmu->name, prefix, name, suffix);
	return !pmu->formats && lib_read_line(path, text, TEXT_MAX);
}

/* An event's other files have a suffix, like .scale. */
static int is_plain(const struct dirent *entry)
{
	return !strchr(entry->d_name, '.') && strlen(entry->d_name) < WORD_MAX;
}

/* Returns how many there are, for free_files(). */
static int list_files(const char *pmu, const char *directory, struct dirent ***files)
{
	char path[PATH_MAX];
	int count;

	snprintf(path, sizeof(path), LIB_PMUS "/%s/%s", pmu, directory);
	*files = NULL;
	count = scandir(path, files, is_plain, versionsort);
	return count < 0 ? 0 : count;
}

static void free_files(struct dirent **files, int count)
{
	while (count--)
		free(files[count]);
	free(files);
}

static void find_pmus(struct pmcx_events *events)
{
	struct dirent **files = NULL;
	const int count = events->cpu.local ? list_files(".", ".", &files) : 0;

	events->pmus = calloc(count + CPU_PMUS_MAX, sizeof(*events->pmus));
	if (events->pmus && !events->cpu.local)
		events->nr_pmus = cpu_pmus(&events->cpu, events->pmus);
	for (int i = 0; events->pmus && i < count; i++)
		memccpy(events->pmus[events->nr_pmus++].name, files[i]->d_name, '\0', WORD_MAX);
	free_files(files, count);
}

bool pmu_is_core(const struct pmu *pmu)
{
	return !strcmp(pmu->name, "cpu") || !strncmp(pmu->name, "cpu_", 4);
}

bool pmu_only_samples(const char *name)
{
	static const char *const names[] = {
		"ibs_op", "ibs_fetch", "intel_pt", "intel_bts", "tracepoint", "breakpoint",
		"kprobe", "uprobe",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcasecmp(name, names[i]))
			return true;
	return false;
}

/* The length of a name without its number, as in amd_umc_3. */
size_t pmu_family_length(const char *name)
{
	const char *last = strrchr(name, '_');

	if (last && last[1] && !last[1 + strspn(last + 1, "0123456789")])
		return last - name;
	return strlen(name);
}

bool pmu_same_family(const char *a, const char *b)
{
	const size_t length = pmu_family_length(a);

	return length == pmu_family_length(b) && !strncasecmp(a, b, length);
}

/* A PMU that is not in sysfs stands for each of its family. */
static bool name_matches(const struct pmu *pmu, const char *name, const char *pattern)
{
	const size_t family = pmu_family_length(name);

	if (pmu->formats && pmu_same_family(name, pattern))
		return true;
	if (strpbrk(pattern, "*?["))
		return !fnmatch(pattern, name, FNM_CASEFOLD);
	return !strcasecmp(name, pattern) ||
	       (!strncasecmp(name, pattern, family) && !pattern[family]);
}

/* "cpu" is each type of core, and "imc" is uncore_imc_0, uncore_imc_1 and so on. */
bool pmu_matches(const struct pmu *pmu, const char *pattern)
{
	if (!strcasecmp(pattern, "cpu"))
		return pmu_is_core(pmu);
	return name_matches(pmu, pmu->name, pattern) ||
	       (!strncmp(pmu->name, "uncore_", 7) && name_matches(pmu, pmu->name + 7, pattern));
}

/* A NULL @pattern matches all. */
struct pmu *pmu_next(struct pmcx_events *events, const char *pattern, struct pmu *previous)
{
	if (!events->pmus)
		find_pmus(events);
	for (size_t i = previous ? previous - events->pmus + 1 : 0; i < events->nr_pmus; i++)
		if (!pattern || pmu_matches(&events->pmus[i], pattern))
			return &events->pmus[i];
	return NULL;
}

static uint32_t read_type(struct pmu *pmu)
{
	char text[TEXT_MAX];

	if (!pmu->type && read_file(pmu, "", "type", "", text))
		pmu->type = strtoul(text, NULL, 10);
	return pmu->type;
}

struct pmu *pmu_of_type(struct pmcx_events *events, uint32_t type)
{
	for_each_pmu(pmu, events, NULL)
		if (read_type(pmu) == type)
			return pmu;
	return NULL;
}

/* @format is like "config:0-7,32-35". A field in a config that sets lack is left out. */
static int add_field(struct pmu *pmu, const char *name, int length, const char *format)
{
	struct field field = {}, *fields;
	char *next;

	field.config = strtoul(format + strspn(format, "config"), &next, 10);
	if (field.config >= CONFIGS || *next != ':')
		return 0;
	do {
		const unsigned long low = strtoul(next + 1, &next, 10);
		const unsigned long high = *next == '-' ? strtoul(next + 1, &next, 10) : low;

		field.mask |= ~0ULL >> (63 - high % 64) & ~0ULL << low % 64;
	} while (*next == ',');
	snprintf(field.name, sizeof(field.name), "%.*s", length, name);

	fields = reallocarray(pmu->fields, pmu->nr_fields + 1, sizeof(*fields));
	if (!fields)
		return pmcx_fail(-ENOMEM, "out of memory");
	fields[pmu->nr_fields++] = field;
	pmu->fields = fields;
	return 0;
}

static int load_built_in(struct pmu *pmu)
{
	int err = 0;

	for (const char *name = pmu->formats; *name && !err; name += *name == ' ') {
		const int length = strcspn(name, "=");

		err = add_field(pmu, name, length, name + length + 1);
		name = strchrnul(name, ' ');
	}
	return err;
}

static int load_from_sysfs(struct pmu *pmu)
{
	struct dirent **files;
	const int count = list_files(pmu->name, "format", &files);
	char text[TEXT_MAX];
	int err = 0;

	for (int i = 0; i < count && !err; i++)
		if (read_file(pmu, "format/", files[i]->d_name, "", text))
			err = add_field(pmu, files[i]->d_name, WORD_MAX, text);
	free_files(files, count);

	pmu->uncore = read_file(pmu, "", "cpumask", "", text);
	if (!err && !read_type(pmu))
		return pmcx_fail(-EIO, "cannot read " LIB_PMUS "/%s/type: %m", pmu->name);
	return err;
}

/* In the order of their bits, and of those that share bits the widest first. */
static int compare_fields(const void *left, const void *right)
{
	const struct field *a = left, *b = right;

	return (int)(a->config - b->config) ?: ffsll(a->mask) - ffsll(b->mask) ?:
	       (a->mask < b->mask) - (a->mask > b->mask);
}

int pmu_load(struct pmu *pmu)
{
	int err;

	if (pmu->loaded)
		return 0;
	pmu->nr_fields = 0;
	err = pmu->formats ? load_built_in(pmu) : load_from_sysfs(pmu);
	if (pmu->nr_fields)
		qsort(pmu->fields, pmu->nr_fields, sizeof(*pmu->fields), compare_fields);
	pmu->loaded = !err;
	return err;
}

/* The caller's locale may have a decimal comma. */
static double parse_scale(const char *text)
{
	locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
	const double scale = strtod_l(text, NULL, plain);

	freelocale(plain);
	return scale;
}

/* The name that sysfs has for one of perf's. */
const char *pmu_event_name(const char *name)
{
	return strcasecmp(name, "topdown.slots") ? name : "slots";
}

/* Reads the terms of an event that sysfs names, and its scale and unit into @draft, if any. */
bool pmu_event(const struct pmu *pmu, const char *name, char *terms, struct draft *draft)
{
	char file[WORD_MAX] = "", text[TEXT_MAX];

	if (strlen(name) >= sizeof(file) || strpbrk(name, "./"))
		return false;
	for (size_t i = 0; name[i]; i++)
		file[i] = tolower((unsigned char)name[i]);
	if (read_file(pmu, "events/", file, "", terms))
		name = file;
	else if (!strcmp(name, file) || !read_file(pmu, "events/", name, "", terms))
		return false;
	if (!draft)
		return true;

	if (read_file(pmu, "events/", name, ".scale", text))
		draft->scale = parse_scale(text);
	if (read_file(pmu, "events/", name, ".unit", text))
		snprintf(draft->unit, sizeof(draft->unit), "%.*s", WORD_MAX - 1, text);
	draft->level = read_file(pmu, "events/", name, ".snapshot", text);
	return true;
}

void pmu_names(const struct pmu *pmu, name_visitor *visit, void *data)
{
	struct dirent **files = NULL;
	const int count = pmu->formats ? 0 : list_files(pmu->name, "events", &files);
	struct pmcx_event generic;

	for (int i = 0; i < count; i++)
		if (!pmu_is_core(pmu) || !pmcx_event_lookup(files[i]->d_name, &generic))
			visit(files[i]->d_name, pmu->name, "sysfs", data);
	free_files(files, count);
}
