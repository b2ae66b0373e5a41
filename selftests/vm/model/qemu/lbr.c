// SPDX-License-Identifier: GPL-2.0
/* AMD's last branch records, LbrExtV2. */
#include "qemu/osdep.h"
#include "exec/tb-flush.h"
#include "pmu.h"

#define CONTROL_ENABLE	BIT_ULL(6)
#define SELECT_KERNEL	BIT(0)
#define SELECT_USER	BIT(1)
#define SELECT_DEFINED	0x1ff
#define DEBUGCTL_FREEZE	BIT_ULL(11)
#define TO_VALID	BIT_ULL(63)

/* Until a guest first turns recording on, its branches call no helper. */
bool pmu_lbr_used;

void helper_pmu_branch(CPUX86State *env, target_ulong from, target_ulong to,
		       uint32_t kind, uint32_t mispredicted)
{
	struct pmu_cpu *cpu = pmu_cpu(env);
	struct pmu_lbr *lbr = &cpu->hw.lbr;
	/* The filter goes by the privilege of the target. */
	uint32_t mode = env->hflags & HF_CPL_MASK ? SELECT_USER : SELECT_KERNEL;

	if (!(lbr->control & CONTROL_ENABLE) || lbr->select & (mode | BIT(kind)) ||
	    cpu->hw.global_status & PMU_LBR_FROZEN)
		return;

	lbr->newest = (lbr->newest ?: pmu_lbr_depth) - 1;
	lbr->entry[lbr->newest][0] = deposit64(from, 63, 1, mispredicted);
	lbr->entry[lbr->newest][1] = extract64(to, 0, 61) | TO_VALID;
}

void pmu_lbr_freeze(struct pmu_cpu *cpu)
{
	if (cpu->hw.lbr.control & CONTROL_ENABLE &&
	    pmu_stored(cpu, PMU_MSR_DEBUGCTL) & DEBUGCTL_FREEZE)
		cpu->hw.global_status |= PMU_LBR_FROZEN;
}

static uint64_t *entry(struct pmu_cpu *cpu, unsigned int n)
{
	struct pmu_lbr *lbr = &cpu->hw.lbr;

	return &lbr->entry[(lbr->newest + n / 2) % pmu_lbr_depth][n % 2];
}

static bool read_entry(struct pmu_cpu *cpu, unsigned int n, uint64_t *val)
{
	*val = *entry(cpu, n);
	return true;
}

static bool write_entry(struct pmu_cpu *cpu, unsigned int n, uint64_t val)
{
	*entry(cpu, n) = val;
	return true;
}

static bool read_select(struct pmu_cpu *cpu, unsigned int n, uint64_t *val)
{
	*val = cpu->hw.lbr.select;
	return true;
}

static bool write_select(struct pmu_cpu *cpu, unsigned int n, uint64_t val)
{
	cpu->hw.lbr.select = val & SELECT_DEFINED;
	return true;
}

static bool read_control(struct pmu_cpu *cpu, unsigned int n, uint64_t *val)
{
	*val = cpu->hw.lbr.control;
	return true;
}

static bool write_control(struct pmu_cpu *cpu, unsigned int n, uint64_t val)
{
	cpu->hw.lbr.control = val & CONTROL_ENABLE;
	if (val & CONTROL_ENABLE && !qatomic_xchg(&pmu_lbr_used, true))
		tb_flush(env_cpu(cpu->env));
	return true;
}

void pmu_lbr_init(void)
{
	const struct pmu_reg regs[] = {
		{ 0xc000010e, PMU_ZEN5, read_select, write_select },
		{ 0xc000010f, PMU_ZEN5, read_control, write_control },
		{ 0xc0010300, PMU_ZEN5, read_entry, write_entry,
		  0, 2 * pmu_lbr_depth - 1 },
		{ 0xc0010300, PMU_NEVER, NULL, NULL,
		  2 * pmu_lbr_depth, 2 * PMU_LBR_MAX - 1 },
	};

	pmu_add_regs(regs, ARRAY_SIZE(regs));
}
