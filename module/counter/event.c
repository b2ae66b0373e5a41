// SPDX-License-Identifier: GPL-2.0
/*
 * Checking events, and making perf kernel counters for them. perf skips most of
 * its own checks for those.
 */
#include <linux/cred.h>
#include <linux/sched/task.h>

#include "caps.h"
#include "client.h"
#include "event.h"
#include "ioctl.h"
#include "msr/msr.h"

#define EXCLUDE_ALL	(PMCX_EXCLUDE_USER | PMCX_EXCLUDE_KERNEL | PMCX_EXCLUDE_HV | \
			 PMCX_EXCLUDE_HOST | PMCX_EXCLUDE_GUEST)

/* Every core PMU has the first two fields. perf sets the rest itself. */
#define PLAIN_CONFIG	(ARCH_PERFMON_EVENTSEL_EVENT | ARCH_PERFMON_EVENTSEL_UMASK | \
			 ARCH_PERFMON_EVENTSEL_USR | ARCH_PERFMON_EVENTSEL_OS | \
			 ARCH_PERFMON_EVENTSEL_INT | ARCH_PERFMON_EVENTSEL_ENABLE)

/* Where a generic event's config names one PMU of a hybrid CPU. */
#define CONFIG_PMU_SHIFT	32

static const struct cred *creator_cred;
static u32 core_pmus[4];
static unsigned int nr_core_pmus;

static void add_overflow(struct perf_event_attr *attr, const struct pmcx_overflow *overflow)
{
	attr->sample_period = overflow->period;
	if (!overflow->max_branches)
		return;
	attr->sample_type = PERF_SAMPLE_BRANCH_STACK;
	attr->sample_max_stack = overflow->max_branches;
	attr->branch_sample_type = PERF_SAMPLE_BRANCH_ANY |
				   (attr->exclude_user ? 0 : PERF_SAMPLE_BRANCH_USER) |
				   (attr->exclude_kernel ? 0 : PERF_SAMPLE_BRANCH_KERNEL);
}

/* Without @overflow, or without its period, the counter only counts. */
struct perf_event *pmcx_event_create(struct perf_event_attr *attr, int cpu,
				     struct task_struct *task,
				     const struct pmcx_overflow *overflow)
{
	/* For a CPU's counter perf checks the calling task; pmcx has checked the opener. */
	const struct cred *own = task ? NULL : override_creds(creator_cred);
	static const struct pmcx_overflow none;
	struct perf_event *event;

	overflow = overflow ?: &none;
	add_overflow(attr, overflow);
	event = perf_event_create_kernel_counter(attr, cpu, task, overflow->handler,
						 overflow->context);
	if (own)
		revert_creds(own);
	return event;
}

/* Gives the reason for an error of pmcx_event_create(). */
int pmcx_event_refuse(int err, u32 index, struct pmcx_refusal *why)
{
	switch (err) {
	case -ENOENT:
	case -EINVAL:
	case -EOPNOTSUPP:
	case -ENODEV:
	case -ENXIO:
		return pmcx_refuse(why, PMCX_REASON_BAD_EVENT, index, 0);
	case -EBUSY:
		return pmcx_refuse(why, PMCX_REASON_HELD, index, pmcx_pmu_holder());
	case -ENOSPC:
		return pmcx_refuse(why, PMCX_REASON_NO_COUNTER, index, 0);
	case -ESRCH:
		return pmcx_refuse(why, PMCX_REASON_NO_PROCESS, PMCX_NO_INDEX, 0);
	case -EACCES:
	case -EPERM:
		return pmcx_refuse(why, PMCX_REASON_NO_PRIVILEGE, index, PMCX_RIGHT_SYSTEM);
	}
	return err;
}

static void fill_attr(struct perf_event_attr *attr, const struct pmcx_event *event)
{
	*attr = (struct perf_event_attr){
		.type		= event->type,
		.size		= sizeof(*attr),
		.config		= event->config,
		.config1	= event->config1,
		.config2	= event->config2,
		.exclude_user	= !!(event->exclude & PMCX_EXCLUDE_USER),
		.exclude_kernel	= !!(event->exclude & PMCX_EXCLUDE_KERNEL),
		.exclude_hv	= !!(event->exclude & PMCX_EXCLUDE_HV),
		.exclude_host	= !!(event->exclude & PMCX_EXCLUDE_HOST),
		.exclude_guest	= !!(event->exclude & PMCX_EXCLUDE_GUEST),
	};
}

static bool is_generic(const struct pmcx_event *event)
{
	return event->type == PERF_TYPE_HARDWARE || event->type == PERF_TYPE_HW_CACHE;
}

unsigned int pmcx_event_pmus(const struct pmcx_spec *spec)
{
	return spec->kind == PMCX_KIND_CORE && !spec->one_core_type ? nr_core_pmus : 1;
}

void pmcx_event_task_attr(struct perf_event_attr *attr, const struct pmcx_spec *spec,
			  unsigned int pmu)
{
	fill_attr(attr, &spec->event);
	if (pmcx_event_pmus(spec) > 1)
		attr->config |= (u64)core_pmus[pmu] << CONFIG_PMU_SHIFT;
	if (spec->kind == PMCX_KIND_CLOCK)
		attr->config = PERF_COUNT_SW_TASK_CLOCK;
}

void pmcx_event_cpu_attr(struct perf_event_attr *attr, const struct pmcx_spec *spec)
{
	fill_attr(attr, &spec->event);
	if (spec->kind == PMCX_KIND_CLOCK)
		attr->config = PERF_COUNT_SW_CPU_CLOCK;
}

/* A counter that never runs shows what perf makes of an event. */
static struct perf_event *try_on(const struct pmcx_event *event, unsigned int cpu)
{
	struct perf_event_attr attr;

	fill_attr(&attr, event);
	attr.disabled = 1;
	return pmcx_event_create(&attr, cpu, NULL, NULL);
}

static struct perf_event *try_anywhere(const struct pmcx_event *event)
{
	struct perf_event *trial = ERR_PTR(-ENODEV);
	unsigned int cpu;

	for_each_online_cpu(cpu) {
		trial = try_on(event, cpu);
		if (!IS_ERR(trial))
			break;
	}
	return trial;
}

static bool is_core_pmu(u32 type)
{
	unsigned int i;

	for (i = 0; i < nr_core_pmus; i++)
		if (core_pmus[i] == type)
			return true;
	return false;
}

static int check_core(struct pmcx_spec *spec, u32 index, struct pmcx_refusal *why)
{
	const struct pmcx_event *event = &spec->event;
	const u64 pmu = is_generic(event) ? event->config >> CONFIG_PMU_SHIFT : 0;
	struct perf_event *trial;
	u64 unknown;

	if (!nr_core_pmus)
		return pmcx_refuse(why, PMCX_REASON_NO_PMU, index, 0);
	if (pmu && !is_core_pmu(pmu))
		return pmcx_refuse(why, PMCX_REASON_BAD_EVENT, index, 0);

	spec->kind = PMCX_KIND_CORE;
	spec->one_core_type = nr_core_pmus > 1 && (pmu || !is_generic(event));
	if (is_generic(event) || !(event->config & ~PLAIN_CONFIG))
		return 0;

	/* perf drops the bits that the PMU lacks, and counts something else. */
	trial = try_anywhere(event);
	if (IS_ERR(trial))
		return pmcx_event_refuse(PTR_ERR(trial), index, why);
	unknown = event->config & ~trial->hw.config & ~PLAIN_CONFIG;
	perf_event_release_kernel(trial);
	return unknown ? pmcx_refuse(why, PMCX_REASON_BAD_EVENT, index, unknown) : 0;
}

static int check_software(struct pmcx_spec *spec, u32 index, struct pmcx_refusal *why)
{
	u32 filters = 0;

	switch (spec->event.config) {
	case PERF_COUNT_SW_CPU_CLOCK:
	case PERF_COUNT_SW_TASK_CLOCK:
		spec->kind = PMCX_KIND_CLOCK;
		break;
	case PERF_COUNT_SW_CONTEXT_SWITCHES:
		spec->kind = PMCX_KIND_SWITCHES;
		break;
	case PERF_COUNT_SW_PAGE_FAULTS:
	case PERF_COUNT_SW_PAGE_FAULTS_MIN:
	case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
	case PERF_COUNT_SW_ALIGNMENT_FAULTS:
	case PERF_COUNT_SW_EMULATION_FAULTS:
		filters = PMCX_EXCLUDE_USER | PMCX_EXCLUDE_KERNEL;
		fallthrough;
	case PERF_COUNT_SW_CPU_MIGRATIONS:
		spec->kind = PMCX_KIND_SOFTWARE;
		break;
	default:
		return pmcx_refuse(why, PMCX_REASON_BAD_EVENT, index, 0);
	}

	spec->event.exclude &= filters;
	if (!filters)
		spec->rights = 0;
	return 0;
}

static int check_other(struct pmcx_spec *spec, u32 index, struct pmcx_refusal *why)
{
	/* To the kprobe and uprobe PMUs, config1 and config2 would be addresses. */
	const struct pmcx_event bare = { .type = spec->event.type, .config = spec->event.config };
	struct perf_event *trial = try_anywhere(&bare);
	bool counts;

	if (IS_ERR(trial))
		return pmcx_event_refuse(PTR_ERR(trial), index, why);

	counts = !is_sampling_event(trial) && trial->pmu->task_ctx_nr != perf_hw_context &&
		 !(trial->pmu->capabilities & PERF_PMU_CAP_ITRACE);
	spec->kind = trial->pmu->task_ctx_nr == perf_invalid_context ? PMCX_KIND_UNCORE :
								       PMCX_KIND_OTHER;
	perf_event_release_kernel(trial);

	/* These units count in every mode. */
	spec->event.exclude &= ~(PMCX_EXCLUDE_HV | PMCX_EXCLUDE_GUEST);
	if (!counts || spec->event.exclude)
		return pmcx_refuse(why, PMCX_REASON_BAD_EVENT, index, 0);
	return 0;
}

int pmcx_event_check(struct pmcx_spec *spec, const struct pmcx_event *event,
		     const struct pmcx_client *client, u32 index, struct pmcx_refusal *why)
{
	int err;

	if (event->exclude & ~EXCLUDE_ALL)
		return -EINVAL;
	*spec = (struct pmcx_spec){
		.event = *event,
		.rights = event->exclude & PMCX_EXCLUDE_KERNEL ? 0 : PMCX_RIGHT_KERNEL,
		.in_kernel = !(event->exclude & PMCX_EXCLUDE_KERNEL),
	};

	if (is_generic(event) || event->type == PERF_TYPE_RAW || is_core_pmu(event->type)) {
		err = check_core(spec, index, why);
	} else if (event->type == PERF_TYPE_SOFTWARE) {
		err = check_software(spec, index, why);
	} else if (event->type < PERF_TYPE_MAX) {
		err = pmcx_refuse(why, PMCX_REASON_BAD_EVENT, index, 0);
	} else {
		spec->rights = PMCX_RIGHT_SYSTEM;
		return pmcx_client_require(client, spec->rights, index, why) ?:
		       check_other(spec, index, why);
	}
	return err ?: pmcx_client_require(client, spec->rights, index, why);
}

/* Each type of core has a PMU, unless perf found the counters broken, as in some VMs. */
static int __init find_core_pmus(void)
{
	static const struct pmcx_event cycles = { .exclude = PMCX_EXCLUDE_GUEST };
	struct perf_event *trial;
	unsigned int cpu;

	if (!(pmcx_caps.features & PMCX_FEATURE_PMU))
		return 0;

	for_each_online_cpu(cpu) {
		trial = try_on(&cycles, cpu);
		if (trial == ERR_PTR(-ENOMEM))
			return -ENOMEM;
		if (IS_ERR(trial))
			continue;
		if (!is_core_pmu(trial->pmu->type) && nr_core_pmus < ARRAY_SIZE(core_pmus))
			core_pmus[nr_core_pmus++] = trial->pmu->type;
		perf_event_release_kernel(trial);
		if (!(pmcx_caps.features & PMCX_FEATURE_HYBRID))
			break;
	}

	if (!nr_core_pmus)
		pmcx_caps.features &= ~(PMCX_FEATURE_PMU | PMCX_FEATURE_USER_READ);
	return 0;
}

int __init pmcx_event_init(void)
{
	int err;

	creator_cred = prepare_kernel_cred(&init_task);
	if (!creator_cred)
		return -ENOMEM;
	err = find_core_pmus();
	if (err)
		pmcx_event_exit();
	return err;
}

void pmcx_event_exit(void)
{
	put_cred(creator_cred);
}
