// SPDX-License-Identifier: LGPL-2.1-or-later
/* Looks a name up: among the generic ones, in perf's table, in sysfs, and in libpfm4. */
#include <stdio.h>
#include <string.h>

#include "internal.h"

/* Where a generic event's config names one type of core. */
#define HYBRID_PMU_SHIFT	32

static int in_context(int err, const struct spec *spec)
{
	return err < 0 ? pmcx_fail(err, "%s: %s", spec->text, pmcx_error()) : err;
}

static int start_draft(struct draft *draft, struct pmu *pmu)
{
	const int err = pmu ? pmu_load(pmu) : 0;

	*draft = (struct draft){ .pmu = pmu, .type = pmu ? pmu->type : 0, .scale = 1 };
	return err;
}

/* Adds what was typed after the name. */
static int finish_draft(struct pmcx_events *events, const struct spec *spec, struct draft *draft,
			bool same_name)
{
	const int modifiers = spec->suffix ? pmcx_event_modifiers(spec->suffix) : 0;

	if (modifiers < 0)
		return modifiers;
	draft->modifiers |= modifiers | spec->modifiers;
	return terms_apply(events, spec->terms ?: "", draft) ?: terms_check(events, draft) ?:
	       list_append(events, spec, draft, same_name);
}

/*
 * Zen 4's Data Fabric has part of its umask where a core has its counter mask, so
 * the core takes such a code, and counts something else.
 */
static int check_raw(const struct pmcx_events *events, uint64_t config)
{
	struct table_event known = {};
	char terms[WORD_MAX];

	if (events->cpu.vendor != PMCX_VENDOR_AMD || !(config >> 24 & 0xf) || config >> 28 & 0xf)
		return 0;
	snprintf(terms, sizeof(terms), "umask=%#x,event=%#x",
		 (unsigned int)((config >> 8 & 0xff) | (config >> 16 & 0xf00)),
		 (unsigned int)((config & 0xff) | (config >> 24 & 0xff00)));
	while (table_next(&every_zen, NULL, &known))
		if (!strcmp(known.terms, terms))
			return pmcx_fail(-EINVAL,
					 "this is a Data Fabric code (%s), and a core would count something else; use amd_df/%s/, or cpu/config=%#llx/ to insist",
					 known.name, terms, (unsigned long long)config);
	return 0;
}

/* The kernel's encoding of a generic event stands under one of its names. */
static bool find_generic(const struct pmcx_events *events, const struct pmu *pmu,
			 const struct pmcx_event *generic, struct table_event *known)
{
	struct pmcx_event other;
	const char *name;

	if (!events->cpu.local && generic->type == PERF_TYPE_HARDWARE) {
		const struct cpu *cpu = &events->cpu;
		const char kind = cpu->vendor == PMCX_VENDOR_INTEL ? KIND_INTEL : *cpu->tables;
		const unsigned long long code = lib_generic_code(kind, generic->config);

		snprintf(known->terms, sizeof(known->terms), "config=%#llx", code);
		if (code)
			return true;
	}
	for (unsigned int i = 0; (name = pmcx_event_name(i)); i++) {
		if (!pmcx_event_lookup(name, &other) || other.type != generic->type ||
		    other.config != generic->config)
			continue;
		if (events->cpu.local ? pmu_event(pmu, name, known->terms, NULL) :
					!table_find(&events->cpu, pmu, name, known))
			return true;
	}
	return false;
}

static int generic_in_pmu(struct pmcx_events *events, const struct pmcx_event *generic,
			  struct draft *draft)
{
	const struct pmu *pmu = draft->pmu;
	struct table_event known;

	if (generic->type == PERF_TYPE_RAW) {
		draft->config[0] |= generic->config;
		return pmu_is_core(pmu) ? check_raw(events, generic->config) : 0;
	}
	if (generic->type == PERF_TYPE_SOFTWARE ? pmu->type != generic->type : !pmu_is_core(pmu))
		return 1;
	if (find_generic(events, pmu, generic, &known))
		return terms_apply(events, known.terms, draft);
	if (draft->config[0] || draft->config[1] || draft->config[2])
		return pmcx_fail(-EINVAL, "a generic event takes only name= and period=");

	draft->type = generic->type;
	draft->config[0] = generic->config;
	if (pmu_is_core(pmu) && strcmp(pmu->name, "cpu") != 0)
		draft->config[0] |= (uint64_t)pmu->type << HYBRID_PMU_SHIFT;
	return 0;
}

/* Copies @text without its modifiers. Returns whether a table has that name. */
static bool is_table_name(const struct pmcx_events *events, const char *text, char *name,
			  int *modifiers)
{
	snprintf(name, TEXT_MAX, "%s", text);
	*modifiers = libpfm_take_modifiers(name);
	return table_has(&events->cpu, name);
}

static int table_in_pmu(struct pmcx_events *events, const char *name, int modifiers,
			struct draft *draft)
{
	struct table_event known;

	if (modifiers < 0)
		return modifiers;
	draft->modifiers |= modifiers;
	return table_find(&events->cpu, draft->pmu, name, &known) ?:
	       terms_apply(events, known.terms, draft);
}

static int pfm_in_pmu(struct pmcx_events *events, const char *name, struct draft *draft)
{
	struct draft found = {};
	const int err = libpfm_encode(events, name, &found);

	if (err)
		return err;
	if (!found.pmu || !pmu_matches(draft->pmu, found.family))
		return 1;
	for (size_t i = 0; i < CONFIGS; i++)
		draft->config[i] |= found.config[i];
	draft->modifiers |= found.modifiers;
	return 0;
}

/* Applies an event that is named among the terms. Returns 1 if the PMU has none such. */
int resolve_in_pmu(struct pmcx_events *events, const char *name, struct draft *draft)
{
	char terms[TEXT_MAX], bare[TEXT_MAX];
	struct pmcx_event generic;
	int modifiers;

	if (pmu_event(draft->pmu, pmu_event_name(name), terms, draft))
		return terms_apply(events, terms, draft);
	if (pmcx_event_lookup(name, &generic))
		return generic_in_pmu(events, &generic, draft);
	if (is_table_name(events, name, bare, &modifiers))
		return table_in_pmu(events, bare, modifiers, draft);
	return pfm_in_pmu(events, name, draft);
}

/* Adds an event on each PMU of the @pattern, with the one called @name, if any, as a start. */
static int add_on_pmus(struct pmcx_events *events, const struct spec *spec, const char *pattern,
		       const char *name)
{
	const unsigned int before = events->count;
	struct draft draft;

	for_each_pmu(pmu, events, pattern) {
		int err = start_draft(&draft, pmu);

		if (!err && name)
			err = resolve_in_pmu(events, name, &draft);
		if (!err)
			err = finish_draft(events, spec, &draft, events->count > before);
		if (err < 0)
			return err;
	}
	if (events->count > before)
		return 0;
	if (pmu_next(events, pattern, NULL))
		return pmcx_fail(-ENODEV, "it is for a type of core that this machine lacks");
	return unknown_pmu(events, pattern);
}

static int add_generic(struct pmcx_events *events, const struct spec *spec,
		       const struct pmcx_event *generic)
{
	struct draft draft = { .type = generic->type, .config = { generic->config }, .scale = 1 };

	if (generic->type == PERF_TYPE_RAW)
		return add_on_pmus(events, spec, "cpu", spec->name);
	return finish_draft(events, spec, &draft, false);
}

/* Returns 1 if no PMU has the name. Only those of one family count the same thing. */
static int add_from_sysfs(struct pmcx_events *events, const struct spec *spec)
{
	const struct pmu *first = NULL;
	char terms[TEXT_MAX];
	struct draft draft;

	for_each_pmu(pmu, events, NULL) {
		int err;

		if (!pmu_event(pmu, pmu_event_name(spec->name), terms, NULL))
			continue;
		if (first && !pmu_same_family(first->name, pmu->name) &&
		    !(pmu_is_core(first) && pmu_is_core(pmu)))
			return pmcx_fail(-EINVAL, "both %s and %s have it; write it as %s/%s/",
					 first->name, pmu->name, first->name, spec->name);
		err = start_draft(&draft, pmu) ?: resolve_in_pmu(events, spec->name, &draft) ?:
		      finish_draft(events, spec, &draft, first);
		if (err)
			return err;
		first = first ?: pmu;
	}
	return !first;
}

static int add_from_table(struct pmcx_events *events, const struct spec *spec, const char *name,
			  const char *typed)
{
	struct table_event known = {};

	if (!table_next(&events->cpu, name, &known))
		return 1;
	return add_on_pmus(events, spec, known.pmu, typed);
}

/* Returns 1 if the CPU lacks a name in libpfm4's spelling, whose colons are its own. */
static int add_from_pfm(struct pmcx_events *events, const struct spec *typed)
{
	const char *name = typed->terms ? typed->name : typed->text;
	struct draft draft = { .scale = 1 };
	struct spec spec = *typed;
	char bare[TEXT_MAX];
	int modifiers, err;

	if (!spec.terms)
		spec.suffix = NULL;
	if (is_table_name(events, name, bare, &modifiers))
		return add_from_table(events, &spec, bare, name);
	err = libpfm_encode(events, name, &draft);
	if (err)
		return err;
	if (!draft.pmu || (draft.pmu->uncore && strstr(name, "::")))
		return finish_draft(events, &spec, &draft, false);
	return add_on_pmus(events, &spec, draft.family, name);
}

/* Whether what follows the name can only be libpfm4's unit masks or modifiers, like :c=2. */
static bool has_pfm_suffix(const struct spec *spec)
{
	for (const char *each = spec->suffix; !spec->terms && each && *each; each++) {
		const char letter[2] = { *each };

		if (pmcx_event_modifiers(letter) == -EINVAL)
			return true;
	}
	return false;
}

static int add_by_name(struct pmcx_events *events, const struct spec *spec)
{
	struct pmcx_event generic;
	const bool is_generic = pmcx_event_lookup(spec->name, &generic);
	int err;

	/* L1D:REPLACEMENT starts with a name of a cache event. */
	if (has_pfm_suffix(spec) && (is_generic ? generic.type == PERF_TYPE_HW_CACHE :
						  table_has(&events->cpu, spec->name))) {
		err = add_from_pfm(events, spec);
		if (err <= 0)
			return err;
		if (!is_generic && strchr(spec->suffix, '='))
			return pmcx_fail(-EINVAL,
					 "libpfm4 lacks it, or that modifier; use terms, as in %s/cmask=1/",
					 spec->name);
	}
	if (is_generic)
		return add_generic(events, spec, &generic);
	err = add_from_table(events, spec, spec->name, spec->name);
	if (err > 0)
		err = add_from_sysfs(events, spec);
	return err > 0 ? add_from_pfm(events, spec) : err;
}

int resolve(struct pmcx_events *events, const struct spec *spec)
{
	int err;

	if (spec->terms && pmu_only_samples(spec->name))
		err = pmcx_fail(-EOPNOTSUPP, "%s samples or traces, and has no counter; use perf",
				spec->name);
	else if (spec->terms && pmu_next(events, spec->name, NULL))
		err = *spec->terms ? add_on_pmus(events, spec, spec->name, NULL) :
				     pmcx_fail(-EINVAL, "a term is missing, like event=0xc0");
	else
		err = add_by_name(events, spec);

	if (err > 0 && !spec->terms)
		return unknown_event(events, spec);
	return in_context(err > 0 ? unknown_pmu(events, spec->name) : err, spec);
}
