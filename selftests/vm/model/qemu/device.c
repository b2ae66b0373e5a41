// SPDX-License-Identifier: GPL-2.0
/* "-device pmu-model": chooses the chip, and resets it with the machine. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/main-loop.h"
#include "hw/boards.h"
#include "hw/qdev-properties.h"
#include "system/reset.h"
#include "system/runstate.h"
#include "pmu.h"

#define TYPE_PMU_MODEL "pmu-model"

struct pmu_model {
	DeviceState parent;
	char *chip;
	uint32_t lbr_depth;
	bool workload_class;
	bool legacy;
	bool boxes;
	bool any_nmi;
	unsigned int features;
};

static const struct {
	const char *name;
	unsigned int features;
} chips[] = {
	{ "none", PMU_AMD },
	{ "zen2", PMU_AMD | PMU_LEGACY | PMU_ZEN },
	{ "zen5", PMU_AMD | PMU_LEGACY | PMU_ZEN | PMU_ZEN5 },
	{ "savic", PMU_AMD | PMU_LEGACY | PMU_ZEN | PMU_ZEN5 | PMU_SAVIC },
	{ "skylake", PMU_INTEL | PMU_SKYLAKE },
	{ "intel", PMU_INTEL | PMU_PERFMON5 | PMU_BIG_CORE },
	{ "hybrid", PMU_INTEL | PMU_PERFMON5 | PMU_HYBRID },
};

QemuMutex pmu_lock;
uint32_t pmu_lbr_depth;

static struct pmu_cpu *first_sibling(const X86CPU *of, bool same_die)
{
	CPUState *cs;

	CPU_FOREACH(cs)
		if (X86_CPU(cs)->socket_id == of->socket_id &&
		    (!same_die || X86_CPU(cs)->die_id == of->die_id))
			break;
	return pmu_cpu(cpu_env(cs));
}

static void reset_cpu(CPUState *cs, unsigned int features)
{
	struct pmu_cpu *cpu = pmu_cpu(cpu_env(cs));

	if (features & PMU_HYBRID && 2 * cs->cpu_index < current_machine->smp.cpus)
		features |= PMU_BIG_CORE;
	cpu->env = cpu_env(cs);
	cpu->features = features;
	cpu->l3 = first_sibling(X86_CPU(cs), true);
	cpu->package = first_sibling(X86_CPU(cs), false);

	memset(&cpu->hw, 0, sizeof(cpu->hw));
	cpu->hw.global_ctl = MAKE_64BIT_MASK(0, pmu_nr_general(cpu));
	pmu_uncore_reset(cpu);
	pmu_boxes_reset(cpu);
	pmu_qos_reset(cpu);
	pmu_power_reset(cpu);
	pmu_storage_reset(cpu);
}

/* Power-on, reboot and wake-up from S3 come here; INIT does not. */
static void reset(void *opaque)
{
	const struct pmu_model *model = opaque;
	CPUState *cs;

	CPU_FOREACH(cs)
		reset_cpu(cs, model->features);
}

static void wake(void *opaque)
{
	qemu_system_wakeup_request(QEMU_WAKEUP_REASON_OTHER, NULL);
}

/* The guest's clock stands still in S3, so its alarm would never ring. */
static void suspended(Notifier *notifier, void *data)
{
	aio_bh_schedule_oneshot(qemu_get_aio_context(), wake, NULL);
}

static Notifier suspend_notifier = { .notify = suspended };

static void realize(DeviceState *dev, Error **errp)
{
	struct pmu_model *model = container_of(dev, struct pmu_model, parent);

	for (size_t i = 0; i < ARRAY_SIZE(chips); i++)
		if (!g_strcmp0(model->chip, chips[i].name))
			model->features = chips[i].features;
	if (!model->features) {
		error_setg(errp, "no such chip");
		return;
	}
	if (!model->lbr_depth || model->lbr_depth > PMU_LBR_MAX) {
		error_setg(errp, "lbr-depth must be 1 to %d", PMU_LBR_MAX);
		return;
	}
	if (model->legacy)
		model->features &= PMU_AMD | PMU_LEGACY;
	if (model->boxes)
		model->features |= PMU_BOXES;
	if (model->any_nmi)
		model->features |= PMU_ANY_NMI;
	if (model->workload_class)
		model->features |= PMU_WORKLOAD;
	pmu_lbr_depth = model->lbr_depth;

	qemu_mutex_init(&pmu_lock);
	pmu_amd_init();
	pmu_intel_init();
	pmu_uncore_init();
	pmu_boxes_init();
	pmu_lbr_init();
	pmu_qos_init();
	pmu_power_init();
	pmu_storage_init();
	qemu_register_reset(reset, model);
	qemu_register_suspend_notifier(&suspend_notifier);
}

static const Property properties[] = {
	DEFINE_PROP_STRING("chip", struct pmu_model, chip),
	DEFINE_PROP_UINT32("lbr-depth", struct pmu_model, lbr_depth, 16),
	DEFINE_PROP_BOOL("workload-class", struct pmu_model, workload_class, false),
	DEFINE_PROP_BOOL("legacy", struct pmu_model, legacy, false),
	DEFINE_PROP_BOOL("boxes", struct pmu_model, boxes, false),
	DEFINE_PROP_BOOL("any-nmi", struct pmu_model, any_nmi, false),
};

static void class_init(ObjectClass *class, void *data)
{
	DeviceClass *dc = DEVICE_CLASS(class);

	dc->realize = realize;
	dc->hotpluggable = false;
	device_class_set_props(dc, properties);
}

static const TypeInfo types[] = {
	{
		.name = TYPE_PMU_MODEL,
		.parent = TYPE_DEVICE,
		.instance_size = sizeof(struct pmu_model),
		.class_init = class_init,
	},
};

DEFINE_TYPES(types)
