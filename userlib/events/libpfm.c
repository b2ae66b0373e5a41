// SPDX-License-Identifier: LGPL-2.1-or-later
/* libpfm4's names, which PAPI and cAdvisor use. The tables outrank its encodings. */
#include <perfmon/pfmlib_perf_event.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

static void initialize(void)
{
	pfm_initialize();
}

static void start(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, initialize);
}

/* The models that libpfm4 detects, so that another CPU gets the names that it would itself. */
static const char *intel_core_name(const struct cpu *cpu)
{
	static const struct {
		char name[8], models[8];
	} cores[] = {
		{ "atom", "\x1c\x26\x27\x35\x36" }, { "core", "\x0f\x17\x1d" },
		{ "nhm", "\x1a\x1e\x1f" }, { "nhm_ex", "\x2e" },
		{ "wsm", "\x25" }, { "wsm_dp", "\x2c\x2f" },
		{ "snb", "\x2a" }, { "snb_ep", "\x2d" }, { "ivb", "\x3a" }, { "ivb_ep", "\x3e" },
		{ "hsw", "\x3c\x45\x46" }, { "hsw_ep", "\x3f" },
		{ "bdw", "\x3d\x47" }, { "bdw_ep", "\x4f\x56" },
		{ "skl", "\x4e\x5e\x8e\x9e\xa5\xa6" }, { "skx", "\x55" },
		{ "icl", "\x6c\x7d\x7e\x8c\x8d\x9d\xa7" }, { "icx", "\x6a" },
		{ "spr", "\x8f" }, { "emr", "\xcf" }, { "gnr", "\xad\xae" },
		{ "slm", "\x37\x4c\x4d" }, { "glm", "\x5c\x5f" }, { "tmt", "\x86\x96" },
		{ "knl", "\x57" }, { "knm", "\x85" },
	};

	/* Cascade Lake is Skylake's model from stepping 5 on. */
	if (cpu->family == 6 && cpu->model == 0x55 && !(cpu->steppings & 0x1f))
		return "clx";
	for (size_t i = 0; i < ARRAY_SIZE(cores); i++)
		if (cpu->family == 6 && cpu->model && strchr(cores[i].models, cpu->model))
			return cores[i].name;
	return "";
}

static bool has_pmu(const char *name)
{
	pfm_pmu_t id;

	pfm_for_all_pmus(id) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };

		if (!pfm_get_pmu_info(id, &pmu) && !strcmp(pmu.name, name))
			return true;
	}
	return false;
}

/* Likewise, where libpfm4 is right about the generation. */
static const char *zen_core_name(const struct cpu *cpu)
{
	static const char zen5[] = "amd64_fam1ah_zen5";

	switch (cpu->tables[0]) {
	case '1':
		return cpu->model < 0x30 ? "amd64_fam17h_zen1" : "";
	case '2':
		return "amd64_fam17h_zen2";
	case '3':
		return "amd64_fam19h_zen3";
	case '4':
		/* Up to 4.13, the last release without Zen 5, it detects only one model. */
		return cpu->model == 0x11 || has_pmu(zen5) ? "amd64_fam19h_zen4" : "";
	case '5':
		return zen5;
	case '6':
		return "amd64_fam1ah_zen6";
	}
	return "";
}

static const char *core_name(const struct cpu *cpu)
{
	return cpu->vendor == PMCX_VENDOR_INTEL ? intel_core_name(cpu) : zen_core_name(cpu);
}

/* libpfm4 takes some models for another generation of Zen than they are. */
static bool is_other_zen(const struct cpu *cpu, const char *name)
{
	const char *own = strstr(name, "_zen") ? zen_core_name(cpu) : NULL;

	return own && (!*own || strncmp(name, own, strlen(own)) != 0);
}

/* libpfm4 encodes for another CPU only with LIBPFM_ENCODE_INACTIVE=1 in the environment. */
static bool pmu_of_cpu(const struct cpu *cpu, pfm_pmu_t id, pfm_pmu_info_t *pmu)
{
	*pmu = (pfm_pmu_info_t){ .size = sizeof(*pmu) };
	if (pfm_get_pmu_info(id, pmu))
		return false;
	if (cpu->local || id == PFM_PMU_PERF_EVENT)
		return pmu->is_present && !is_other_zen(cpu, pmu->name);
	return pmu->type == PFM_PMU_TYPE_CORE && !strcmp(pmu->name, core_name(cpu));
}

bool libpfm_knows_cpu(const struct cpu *cpu)
{
	pfm_pmu_info_t pmu;
	pfm_pmu_t id;

	start();
	pfm_for_all_pmus(id)
		if (pmu_of_cpu(cpu, id, &pmu) && pmu.type == PFM_PMU_TYPE_CORE &&
		    id != PFM_PMU_INTEL_X86_ARCH)
			return true;
	return false;
}

static bool event_of_cpu(const struct cpu *cpu, int index, pfm_pmu_info_t *pmu)
{
	pfm_event_info_t event = { .size = sizeof(event) };

	return !pfm_get_event_info(index, PFM_OS_NONE, &event) && pmu_of_cpu(cpu, event.pmu, pmu);
}

/* Cuts off those that perf has too, so that they mean the same with any name. */
int libpfm_take_modifiers(char *name)
{
	int modifiers = 0;
	char *colon;

	while ((colon = strrchr(name, ':')) && colon[1] && colon > name && colon[-1] != ':' &&
	       !colon[1 + strspn(colon + 1, "ukhHGDWpP")]) {
		const int more = pmcx_event_modifiers(colon + 1);

		if (more < 0)
			return more;
		modifiers |= more;
		*colon = '\0';
	}
	return modifiers;
}

/* Those in libpfm4's own forms, like :u=0 and :mg. It forgets AMD's :g. */
static uint32_t other_modifiers(const struct perf_event_attr *attr, const char *name,
				const char *full_name)
{
	uint32_t modifiers = 0;

	if (attr->exclude_user != attr->exclude_kernel)
		modifiers |= attr->exclude_user ? PMCX_EXCLUDE_KERNEL : PMCX_EXCLUDE_USER;
	if (strstr(full_name, ":g=1"))
		modifiers |= PMCX_EXCLUDE_GUEST;
	else if (strstr(full_name, ":mg=1"))
		modifiers |= PMCX_EXCLUDE_GUEST | (attr->exclude_host ? 0 : PMCX_EXCLUDE_HOST);
	else if (strcasestr(name, ":mh") && !attr->exclude_host)
		modifiers |= PMCX_EXCLUDE_HOST;
	return modifiers;
}

static int find_pmu(struct pmcx_events *events, pfm_pmu_t id, struct draft *draft)
{
	const char *name;

	if (draft->type == PERF_TYPE_TRACEPOINT)
		return 1;
	if (draft->type < PERF_TYPE_RAW)
		return 0;
	draft->pmu = pmu_of_type(events, draft->type);
	if (!draft->pmu)
		return unknown_pmu(events, "cpu");

	name = id == PFM_PMU_INTEL_X86_ARCH ? "cpu" : draft->pmu->name;
	snprintf(draft->family, sizeof(draft->family), "%.*s", (int)pmu_family_length(name), name);
	return pmu_load(draft->pmu);
}

/* What libpfm4 makes of a name. */
struct answer {
	struct perf_event_attr attr;
	pfm_pmu_info_t pmu;
	uint32_t modifiers;
	char full_name[2 * TEXT_MAX];	/* with its PMU, and without aliases and defaults */
};

/* Returns a PFM_ERR_*. A NULL @pmu is any that libpfm4 has detected, or that @name has. */
static int ask(const struct cpu *cpu, const char *pmu, const char *name, struct answer *answer)
{
	char text[WORD_MAX + TEXT_MAX], *full_name = NULL;
	pfm_perf_encode_arg_t arg = { .attr = &answer->attr, .fstr = &full_name,
				      .size = sizeof(arg) };
	int err;

	*answer = (struct answer){};
	snprintf(text, sizeof(text), "%s%s%s", pmu ?: "", pmu ? "::" : "", name);
	err = pfm_get_os_event_encoding(text, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &arg);
	if (!err) {
		answer->modifiers = other_modifiers(&answer->attr, name, full_name);
		snprintf(answer->full_name, sizeof(answer->full_name), "%s", full_name);
	}
	free(full_name);
	return !err && !event_of_cpu(cpu, arg.idx, &answer->pmu) ? PFM_ERR_NOTFOUND : err;
}

/* In the order in which libpfm4 would search on that CPU. */
static int ask_for_cpu(const struct cpu *cpu, const char *name, struct answer *answer)
{
	const char *const pmus[] = { core_name(cpu), "perf" };
	int err = PFM_ERR_NOTFOUND;

	if (cpu->local || strstr(name, "::"))
		return ask(cpu, NULL, name, answer);
	for (size_t i = 0; i < ARRAY_SIZE(pmus) && err == PFM_ERR_NOTFOUND; i++)
		if (*pmus[i])
			err = ask(cpu, pmus[i], name, answer);
	return err;
}

static bool has_config(const struct answer *answer, const uint64_t *config)
{
	return !((answer->attr.config ^ config[0]) & ~SELECT_CONTROL_BITS) &&
	       answer->attr.config1 == config[1] && answer->attr.config2 == config[2];
}

/* Copies the longest start of @text that is a name of the tables, without its PMU. */
static bool table_name_in(const struct cpu *cpu, const char *text, char *name)
{
	const char *pmu_end = strstr(text, "::");
	size_t length;

	snprintf(name, TEXT_MAX, "%s", pmu_end ? pmu_end + 2 : text);
	for (length = strlen(name); length; length--) {
		if (name[length] && !strchr(":.", name[length]))
			continue;
		name[length] = '\0';
		if (table_has(cpu, name))
			return true;
	}
	return false;
}

/*
 * A name of the tables may hide behind a PMU, an alias or libpfm4's modifiers.
 * Where the two disagree on that name, what the modifiers did cannot be carried over.
 */
static int follow_tables(struct pmcx_events *events, const char *typed,
			 const struct answer *answer, struct draft *draft)
{
	struct draft ours = { .pmu = draft->pmu, .type = draft->type };
	struct table_event known;
	struct answer plain;
	char name[TEXT_MAX];
	int err;

	if (!table_name_in(&events->cpu, typed, name) &&
	    !table_name_in(&events->cpu, answer->full_name, name))
		return 0;
	err = table_find(&events->cpu, draft->pmu, name, &known) ?:
	      terms_apply(events, known.terms, &ours);
	if (err)
		return err < 0 ? err : 0;
	if (ask(&events->cpu, answer->pmu.name, name, &plain) || has_config(&plain, ours.config))
		return 0;
	if (!has_config(&plain, draft->config))
		return pmcx_fail(-EINVAL,
				 "libpfm4 has another encoding for %s; add to it with terms, as in %s/cmask=1/",
				 known.name, known.name);
	memcpy(draft->config, ours.config, sizeof(draft->config));
	return 0;
}

/*
 * libpfm4 gives some top-down events the event 0, where a umask past the slots
 * counter's 4, and below the metrics', would count nothing.
 */
static int check_fixed_code(const struct cpu *cpu, const struct draft *draft)
{
	const unsigned int code = draft->config[0] & 0xffff;

	if (cpu->vendor != PMCX_VENDOR_INTEL || !pmu_is_core(draft->pmu) || code & 0xff ||
	    code <= 0x400 || code >= 0x8000)
		return 0;
	return pmcx_fail(-EOPNOTSUPP, "libpfm4 gives it the code %#x, which counts nothing", code);
}

/* Returns 1 if the CPU has no such event. */
int libpfm_encode(struct pmcx_events *events, const char *name, struct draft *draft)
{
	struct answer answer;
	char text[TEXT_MAX];
	int modifiers, err;

	snprintf(text, sizeof(text), "%s", name);
	modifiers = libpfm_take_modifiers(text);
	start();
	err = ask_for_cpu(&events->cpu, text, &answer);
	if (err == PFM_ERR_NOTFOUND || err == PFM_ERR_ATTR || err == PFM_ERR_UMASK)
		return 1;
	if (err == PFM_ERR_NOTSUPP)
		return pmcx_fail(-ENODEV, "libpfm4 finds no PMU for it here; see: pmcx list");
	if (err)
		return pmcx_fail(-EINVAL, "libpfm4: %s", pfm_strerror(err));
	if (modifiers < 0)
		return modifiers;

	draft->modifiers = modifiers | answer.modifiers;
	draft->type = answer.attr.type;
	draft->config[0] = answer.attr.config;
	draft->config[1] = answer.attr.config1;
	draft->config[2] = answer.attr.config2;
	err = find_pmu(events, answer.pmu.pmu, draft);
	if (err || !draft->pmu)
		return err;
	return follow_tables(events, text, &answer, draft) ?: check_fixed_code(&events->cpu, draft);
}

/* An event with unit masks is listed once for each. */
static void event_names(int index, const char *pmu, name_visitor *visit, void *data)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	char name[TEXT_MAX];
	int masks = 0, i;

	if (pfm_get_event_info(index, PFM_OS_NONE, &event))
		return;
	pfm_for_each_event_attr(i, &event) {
		pfm_event_attr_info_t attr = { .size = sizeof(attr) };

		if (pfm_get_event_attr_info(index, i, PFM_OS_NONE, &attr) ||
		    attr.type != PFM_ATTR_UMASK)
			continue;
		snprintf(name, sizeof(name), "%s.%s", event.name, attr.name);
		visit(name, pmu, "libpfm4", data);
		masks++;
	}
	if (!masks)
		visit(event.name, pmu, "libpfm4", data);
}

void libpfm_names(struct pmcx_events *events, name_visitor *visit, void *data)
{
	pfm_pmu_info_t pmu;
	pfm_pmu_t id;

	start();
	pfm_for_all_pmus(id) {
		if (!pmu_of_cpu(&events->cpu, id, &pmu) || pmu.type == PFM_PMU_TYPE_OS_GENERIC)
			continue;
		for (int i = pmu.first_event; i != -1; i = pfm_get_event_next(i))
			event_names(i, pmu.type == PFM_PMU_TYPE_CORE ? "cpu" : pmu.name, visit,
				    data);
	}
}
