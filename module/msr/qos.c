// SPDX-License-Identifier: GPL-2.0
/* The lease of cache and bandwidth monitoring, which yields to resctrl. */
#include <linux/bitfield.h>

#include "compat.h"
#include "hardware.h"
#include "lease.h"
#include "resctrl.h"

#define PQR_ASSOC		0xc8f
#define ABMC_CFG		0xc00003fd
#define ABMC_CFG_COUNTER	GENMASK_ULL(59, 48)
#define ABMC_CFG_APPLY		BIT_ULL(63)
#define ABMC_DSC		0xc00003fe
#define EXT_CFG			0xc00003ff
#define EXT_CFG_ABMC		BIT_ULL(0)

#define CPUID_QOS		0x80000020
#define CPUID_QOS_ABMC		5

static unsigned int abmc_counters __ro_after_init;

void __init pmcx_qos_init(void)
{
	u32 eax, ebx, ecx, edx;

	if (pmcx_reg_find(ABMC_CFG)->present) {
		cpuid_count(CPUID_QOS, CPUID_QOS_ABMC, &eax, &ebx, &ecx, &edx);
		abmc_counters = (u16)ebx + 1;
	}
}

/* Linux never reads ABMC_CFG, and nothing says that it reads back as it was written. */
bool pmcx_is_write_only(const struct pmcx_reg *reg)
{
	return reg->msr == ABMC_CFG;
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

/*
 * resctrl writes a register only to change it, so where it wants what the holder
 * left there, the value does not show whose it is.
 */
static bool qos_taken_over(u32 msr, u64 before, u64 now, u64 *commands)
{
	if (msr == PQR_ASSOC)
		return pmcx_resctrl_has_task_in(lower_32_bits(now), upper_32_bits(now));
	if (msr != EXT_CFG || !(before & EXT_CFG_ABMC || pmcx_resctrl_uses_abmc()))
		return false;
	/* All counters are resctrl's, and it assigns some as it is mounted. */
	*commands = 0;
	return now & EXT_CFG_ABMC;
}

static bool qos_reserve(u64 *detail)
{
	pmcx_resctrl_watch(true);
	return true;
}

static void qos_unreserve(void)
{
	pmcx_resctrl_watch(false);
}

const struct pmcx_lease_ops pmcx_qos_ops = {
	.store		= qos_store,
	.reserve	= qos_reserve,
	.unreserve	= qos_unreserve,
	.evicted	= pmcx_resctrl_mounted,
	.taken_over	= qos_taken_over,
	.commands	= qos_commands,
	.revert		= qos_revert,
};
