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
	while (table_next(NULL, NULL, &known))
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

	for (unsigned int i = 0; (name = pmcx_event_name(i)); i++) {
		if (!pmcx_event_lookup(name, &other) || other.type != generic->type ||
		    other.config != generic->config)
			continue;
		*known = (struct table_event){};
		if (events->cpu.local ? pmu_event(pmu, name, known->terms, NULL) :
					table_next(&events->cpu, name, known))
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

/* Sysfs says which CPUs have the slots counter. */
static const char *sysfs_name(const char *name)
{
	return strcasecmp(name, "topdown.slots") ? name : "slots";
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
	struct table_event known = {};
	struct pmcx_event generic;

	if (pmu_event(draft->pmu, sysfs_name(name), known.terms, draft))
		return terms_apply(events, known.terms, draft);
	if (pmcx_event_lookup(name, &generic))
		return generic_in_pmu(events, &generic, draft);
	if (table_next(&events->cpu, name, &known) && pmu_matches(draft->pmu, known.pmu))
		return terms_apply(events, known.terms, draft);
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
	return events->count > before ? 0 : unknown_pmu(events, pattern);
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

		if (!pmu_event(pmu, sysfs_name(spec->name), terms, NULL))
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

/* Returns 1 if libpfm4 lacks the name, whose colons are its own. */
static int add_from_pfm(struct pmcx_events *events, const struct spec *typed)
{
	const char *name = typed->terms ? typed->name : typed->text;
	struct draft draft = { .scale = 1 };
	struct spec spec = *typed;
	int err;

	if (!spec.terms)
		spec.suffix = NULL;
	err = libpfm_encode(events, name, &draft);
	if (err)
		return err;
	if (!draft.pmu || (draft.pmu->uncore && strstr(name, "::")))
		return finish_draft(events, &spec, &draft, false);
	return add_on_pmus(events, &spec, draft.family, name);
}

static int add_by_name(struct pmcx_events *events, const struct spec *spec)
{
	struct table_event known = {};
	struct pmcx_event generic;
	int err;

	if (pmcx_event_lookup(spec->name, &generic))
		return add_generic(events, spec, &generic);
	if (table_next(&events->cpu, spec->name, &known))
		return add_on_pmus(events, spec, known.pmu, spec->name);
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
