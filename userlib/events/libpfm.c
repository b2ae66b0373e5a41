// SPDX-License-Identifier: LGPL-2.1-or-later
/* libpfm4's names, which PAPI and cAdvisor use, and which include Intel's. */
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

/* libpfm4 encodes for another CPU only with LIBPFM_ENCODE_INACTIVE=1 in the environment. */
static bool pmu_of_cpu(const struct cpu *cpu, pfm_pmu_t id, pfm_pmu_info_t *pmu)
{
	*pmu = (pfm_pmu_info_t){ .size = sizeof(*pmu) };
	if (pfm_get_pmu_info(id, pmu))
		return false;
	if (cpu->local || id == PFM_PMU_PERF_EVENT)
		return pmu->is_present;
	return !strcmp(pmu->name, cpu_pfm_name(cpu) ?: "");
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
static int take_modifiers(char *name)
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
static uint32_t other_modifiers(const struct perf_event_attr *attr, const char *full_name)
{
	uint32_t modifiers = 0;

	if (attr->exclude_user != attr->exclude_kernel)
		modifiers |= attr->exclude_user ? PMCX_EXCLUDE_KERNEL : PMCX_EXCLUDE_USER;
	if (strstr(full_name, ":g=1"))
		modifiers |= PMCX_EXCLUDE_GUEST;
	else if (strstr(full_name, ":mg=1"))
		modifiers |= PMCX_EXCLUDE_GUEST | (attr->exclude_host ? 0 : PMCX_EXCLUDE_HOST);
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

/* Returns 1 if the CPU has no such event. */
int libpfm_encode(struct pmcx_events *events, const char *name, struct draft *draft)
{
	const char *prefix = events->cpu.local || strstr(name, "::") ? NULL :
			     cpu_pfm_name(&events->cpu);
	char text[WORD_MAX + TEXT_MAX], *full_name = NULL;
	struct perf_event_attr attr = {};
	pfm_perf_encode_arg_t arg = { .attr = &attr, .fstr = &full_name, .size = sizeof(arg) };
	pfm_pmu_info_t pmu;
	int modifiers, err;

	snprintf(text, sizeof(text), "%s%s%s", prefix ?: "", prefix ? "::" : "", name);
	modifiers = take_modifiers(text);
	start();
	err = pfm_get_os_event_encoding(text, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &arg);
	if (!err)
		draft->modifiers = modifiers | other_modifiers(&attr, full_name);
	free(full_name);

	if (err == PFM_ERR_NOTFOUND || err == PFM_ERR_ATTR || err == PFM_ERR_UMASK ||
	    (!err && !event_of_cpu(&events->cpu, arg.idx, &pmu)))
		return 1;
	if (err == PFM_ERR_NOTSUPP)
		return pmcx_fail(-ENODEV, "libpfm4 finds no PMU for it here; see: pmcx list");
	if (err)
		return pmcx_fail(-EINVAL, "libpfm4: %s", pfm_strerror(err));
	if (modifiers < 0)
		return modifiers;

	draft->type = attr.type;
	draft->config[0] = attr.config;
	draft->config[1] = attr.config1;
	draft->config[2] = attr.config2;
	return find_pmu(events, pmu.pmu, draft);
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
