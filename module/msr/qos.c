// SPDX-License-Identifier: GPL-2.0
/* The lease of cache and bandwidth monitoring, which yields to resctrl. */
#include <linux/bitfield.h>
#include <linux/fs.h>

#include "compat.h"
#include "hardware.h"
#include "lease.h"

#define QM_EVTSEL		0xc8d
#define ABMC_CFG		0xc00003fd
#define ABMC_CFG_COUNTER	GENMASK_ULL(59, 48)
#define ABMC_CFG_APPLY		BIT_ULL(63)
#define ABMC_DSC		0xc00003fe
#define EXT_CFG			0xc00003ff
#define EXT_CFG_ABMC		BIT_ULL(0)

#define CPUID_QOS		0x80000020
#define CPUID_QOS_ABMC		5

static struct file_system_type *resctrl __ro_after_init;
static unsigned int abmc_counters __ro_after_init;

void __init pmcx_qos_init(void)
{
	u32 eax, ebx, ecx, edx;

	if (pmcx_reg_find(ABMC_CFG)->present) {
		cpuid_count(CPUID_QOS, CPUID_QOS_ABMC, &eax, &ebx, &ecx, &edx);
		abmc_counters = (u16)ebx + 1;
	}
	/* It is built in and never unregistered, so there is no reference to drop. */
	if (IS_ENABLED(CONFIG_X86_CPU_RESCTRL) && pmcx_reg_find(QM_EVTSEL)->present)
		resctrl = get_fs_type("resctrl");
}

/*
 * resctrl exports nothing. Walking its superblocks would sleep, and take s_umount
 * inside the hotplug lock, which umount takes the other way round.
 */
static bool resctrl_mounted(void)
{
	return resctrl && !hlist_empty(&resctrl->fs_supers);
}

/* Why an access to @reg on this CPU has faulted. */
enum pmcx_reason pmcx_fault_reason(const struct pmcx_reg *reg)
{
	u64 config;

	if ((reg->msr == ABMC_CFG || reg->msr == ABMC_DSC) && pmcx_rdmsr(EXT_CFG, &config) &&
	    !(config & EXT_CFG_ABMC))
		return PMCX_REASON_FEATURE_OFF;
	return PMCX_REASON_FAULTED;
}

/* The reset of EXT_CFG comes after, and switches ABMC off again. */
static bool switch_abmc_on(void)
{
	u64 config;

	return pmcx_rdmsr(EXT_CFG, &config) &&
	       (config & EXT_CFG_ABMC || pmcx_wrmsr(EXT_CFG, config | EXT_CFG_ABMC));
}

static bool qos_store(const struct pmcx_reg *reg, u64 value)
{
	return (reg->msr != ABMC_CFG || switch_abmc_on()) && pmcx_wrmsr(reg->msr, value);
}

/* A bit for each counter that was assigned, shared by those 64 apart. */
static u64 qos_commands(u32 msr, u64 value)
{
	if (msr != ABMC_CFG || !(value & ABMC_CFG_APPLY))
		return 0;
	return BIT_ULL(FIELD_GET(ABMC_CFG_COUNTER, value) % 64);
}

static void qos_revert(u64 commands)
{
	unsigned int id;

	if (!switch_abmc_on())
		return;
	for (id = 0; id < abmc_counters; id++)
		if (commands & BIT_ULL(id % 64))
			pmcx_wrmsr(ABMC_CFG, ABMC_CFG_APPLY | FIELD_PREP(ABMC_CFG_COUNTER, id));
}

const struct pmcx_lease_ops pmcx_qos_ops = {
	.store		= qos_store,
	.evicted	= resctrl_mounted,
	.commands	= qos_commands,
	.revert		= qos_revert,
};
