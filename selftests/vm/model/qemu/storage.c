// SPDX-License-Identifier: GPL-2.0
/* Registers that only hold a value. Changing a bit that is not writable faults. */
#include "qemu/osdep.h"
#include "pmu.h"

#define ALL		UINT64_MAX
#define MSR_SAVIC	0xc0010138
#define MSR_PSTATE_CTL	0xc0010062

static const struct stored {
	uint32_t msr;
	unsigned int needs;
	uint64_t reset;
	uint64_t writable;	/* with none, every write faults */
	uint64_t lock;		/* once set, writes are ignored */
	bool package;		/* else per thread */
	bool command;		/* always reads as it did at reset */
} table[] = {
	{ PMU_MSR_DEBUGCTL, 0, 0, 0xdfc7 },
	{ 0x048, 0, 0, 0x4 },				/* SPEC_CTRL */

	{ PMU_MSR_HWCR, PMU_AMD, 0x01000010, ALL },
	{ 0xc0010010, PMU_AMD, 0, ALL },		/* SYSCFG */
	{ 0xc001001f, PMU_AMD, 0, ALL },		/* NB_CFG */
	{ 0xc0010114, PMU_AMD, 0, ALL },		/* VM_CR */
	{ 0xc0011005, PMU_AMD, 0x75c237ff2fd3fbff, ALL }, /* CPUID_EXT_FEAT */
	{ 0xc0011020, PMU_AMD, 0, ALL },		/* LS_CFG */
	{ 0xc0011029, PMU_AMD, 0, ALL },		/* DE_CFG */
	{ 0xc0011050, PMU_AMD, 0, ALL, .package = true }, /* made up: one that CPUs share */
	{ 0xc0010061, PMU_ZEN, 0x20 },			/* PSTATE_LIMIT */
	{ MSR_PSTATE_CTL, PMU_ZEN, 0, 0x7 },
	{ 0xc0010064, PMU_ZEN, 0x8000000000000864, ALL }, /* PSTATE_DEF */
	{ 0xc0010065, PMU_ZEN, 0x8000000000000850, ALL },
	{ 0xc0010066, PMU_ZEN, 0x800000000000083c, ALL },
	{ 0xc0010067, PMU_ZEN, 0, ALL },
	{ 0xc0010068, PMU_ZEN, 0, ALL },
	{ 0xc0010069, PMU_ZEN, 0, ALL },
	{ 0xc001006a, PMU_ZEN, 0, ALL },
	{ 0xc001006b, PMU_ZEN, 0, ALL },
	{ 0xc81, PMU_ZEN5, 0, 0x1 },			/* L3_QOS_CFG */
	{ 0xc0010131, PMU_SAVIC, BIT_ULL(18) },		/* SEV_STATUS */
	{ 0xc0010131, PMU_ZEN },
	{ MSR_SAVIC, PMU_SAVIC, 0x7654003, 0xffffffffff003 },
	{ 0xc0000500, PMU_WORKLOAD, 0, 0x1 },		/* WORKLOAD_CLASS_CONFIG */
	{ 0xc0000501, PMU_WORKLOAD, 0x1 },		/* WORKLOAD_CLASS_ID */
	{ 0xc0000502, PMU_WORKLOAD, 0, 0x1, .command = true }, /* WORKLOAD_HRST */

	{ 0x017, PMU_INTEL },				/* PLATFORM_ID */
	{ 0x03a, PMU_INTEL, 0x1 },			/* FEAT_CTL */
	{ 0x0ce, PMU_INTEL, 0x80000000 },		/* PLATFORM_INFO */
	{ 0x10a, PMU_INTEL, 0x400000000d10e169 },	/* ARCH_CAPABILITIES */
	{ 0x140, PMU_INTEL, 0, 0x1 },			/* MISC_FEATURES_ENABLES */
	{ 0x199, PMU_INTEL, 0, 0x10000ffff },		/* PERF_CTL */
	{ 0x1a4, PMU_INTEL, 0, 0x2f },			/* MISC_FEATURE_CONTROL */
	{ 0x1a6, PMU_INTEL, 0, ALL },			/* OFFCORE_RSP_0 */
	{ 0x1a7, PMU_INTEL, 0, ALL },			/* OFFCORE_RSP_1 */
	{ 0x1ad, PMU_INTEL },				/* TURBO_RATIO_LIMIT */
	{ 0x345, PMU_BIG_CORE, 0xb000 },		/* PERF_CAPABILITIES */
	{ 0x345, PMU_INTEL, 0x3000 },
	{ 0x3f7, PMU_INTEL, 0, ALL },			/* PEBS_FRONTEND */
	/* PKG_POWER_LIMIT, PKG_POWER_INFO and DRAM_POWER_LIMIT */
	{ 0x610, PMU_INTEL, 0x4387800158640, 0x80ffffff00ffffff, BIT_ULL(63), true },
	{ 0x614, PMU_INTEL, 0x640 },
	{ 0x618, PMU_INTEL, 0, 0x80ffffff, BIT_ULL(31), true },
};

G_STATIC_ASSERT(ARRAY_SIZE(table) <= PMU_STORED_MAX);

static uint64_t *slot(struct pmu_cpu *cpu, unsigned int n)
{
	return &(table[n].package ? cpu->package : cpu)->hw.stored[n];
}

uint64_t pmu_stored(struct pmu_cpu *cpu, uint32_t msr)
{
	for (unsigned int n = 0; n < ARRAY_SIZE(table); n++)
		if (table[n].msr == msr && pmu_has(cpu, table[n].needs))
			return *slot(cpu, n);
	return 0;
}

static bool read_stored(struct pmu_cpu *cpu, unsigned int n, uint64_t *val)
{
	*val = *slot(cpu, n);
	return true;
}

static bool write_stored(struct pmu_cpu *cpu, unsigned int n, uint64_t val)
{
	const struct stored *reg = &table[n];
	uint64_t *held = slot(cpu, n);

	if (!reg->writable || (val ^ *held) & ~reg->writable)
		return false;
	if (reg->msr == PMU_MSR_HWCR)
		pmu_irperf_settle(cpu);
	if (!reg->command && !(*held & reg->lock))
		*held = val;
	return true;
}

static bool read_pstate(struct pmu_cpu *cpu, unsigned int n, uint64_t *val)
{
	*val = pmu_stored(cpu, MSR_PSTATE_CTL);
	return true;
}

static const struct pmu_reg others[] = {
	{ 0xc0010063, PMU_ZEN, read_pstate },		/* PSTATE_STATUS */
	/* No profile has HWP or PPIN; they are named so that a trespass shows. */
	{ 0x770, PMU_NEVER, .last = 7 },
	{ 0x04e, PMU_NEVER, .last = 1 },
	{ 0xc00102f0, PMU_NEVER, .last = 1 },
};

void pmu_storage_init(void)
{
	for (unsigned int n = 0; n < ARRAY_SIZE(table); n++) {
		const struct pmu_reg reg = {
			table[n].msr - n, table[n].needs, read_stored, write_stored, n, n
		};

		pmu_add_regs(&reg, 1);
	}
	pmu_add_regs(others, ARRAY_SIZE(others));
}

void pmu_storage_reset(struct pmu_cpu *cpu)
{
	for (unsigned int n = 0; n < ARRAY_SIZE(table); n++) {
		cpu->hw.stored[n] = table[n].reset;
		/* Each vCPU has its own backing page. */
		if (table[n].msr == MSR_SAVIC)
			cpu->hw.stored[n] += env_cpu(cpu->env)->cpu_index << 12;
	}
}
