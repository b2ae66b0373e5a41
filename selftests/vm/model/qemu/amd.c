// SPDX-License-Identifier: GPL-2.0
/* AMD's core counters. No reserved bit faults; each reads back as zero. */
#include "qemu/osdep.h"
#include "pmu.h"

#define COUNTERS	6
#define LEGACY_COUNTERS	4
#define COUNTER_BITS	MAKE_64BIT_MASK(0, COUNTERS)

#define SEL_DEFINED	0x30fffd7ffffULL
#define SEL_EVENT	0xf000000ffULL
#define SEL_GUEST_ONLY	BIT_ULL(40)
#define SEL_HOST_ONLY	BIT_ULL(41)

#define EVENT_FLOPS	0x003
#define EVENT_MERGE	SEL_EVENT

static uint8_t contexts(const struct pmu_cpu *cpu, uint64_t select)
{
	uint8_t guest = BIT(PMU_GUEST) | BIT(PMU_GUEST | PMU_USER);
	uint8_t all = pmu_contexts(select & PMU_SEL_OS, select & PMU_SEL_USR);

	if (!(select & (SEL_GUEST_ONLY | SEL_HOST_ONLY)))
		return all;
	if (!(cpu->env->efer & MSR_EFER_SVME))
		return 0;
	return (select & SEL_GUEST_ONLY ? all & guest : 0) |
	       (select & SEL_HOST_ONLY ? all & ~guest : 0);
}

static bool is_merge(uint64_t select)
{
	return (select & SEL_EVENT) == EVENT_MERGE && select & PMU_SEL_EN;
}

/* Without its Merge partner a counter adds at most 15 in a cycle. */
static uint32_t flops_rate(const struct pmu_counter *c)
{
	uint32_t umask = extract64(c->select, 8, 8);

	return PMU_ONE * (c->merged ? 32 + umask : 15 * PMU_CYCLES_PER_INSN);
}

void pmu_amd_program(struct pmu_cpu *cpu)
{
	for (unsigned int n = 0; n < COUNTERS; n++) {
		struct pmu_counter *c = &cpu->hw.counter[n];

		c->contexts = 0;
		c->merged = n % 2 == 0 && is_merge(c[1].select);
		if (!(c->select & PMU_SEL_EN) || is_merge(c->select) ||
		    !(cpu->hw.global_ctl & BIT(n)))
			continue;

		c->contexts = contexts(cpu, c->select);
		c->interrupt = c->select & PMU_SEL_INT;
		c->rate = pmu_core_rate(cpu, c->select);
		if ((c->select & SEL_EVENT) == EVENT_FLOPS)
			c->rate.of[PMU_RETIRED] = flops_rate(c);
	}
}

bool pmu_amd_rdpmc(struct pmu_cpu *cpu, uint32_t index, uint64_t *val)
{
	if (!pmu_has(cpu, PMU_LEGACY))
		return false;
	if (index < pmu_nr_general(cpu))
		return pmu_read_counter(cpu, index, val);
	return pmu_has(cpu, PMU_ZEN) && pmu_uncore_rdpmc(cpu, index, val);
}

static bool write_select(struct pmu_cpu *cpu, unsigned int n, uint64_t val)
{
	return pmu_change(cpu, &cpu->hw.counter[n].select, val & SEL_DEFINED);
}

/*
 * The legacy registers have no CPUID gate, so a probe is no trespass: it just
 * faults where a hypervisor offers no PMU.
 */
static bool read_legacy(struct pmu_cpu *cpu, unsigned int n, uint64_t *val)
{
	if (!pmu_has(cpu, PMU_LEGACY))
		return false;
	if (n < LEGACY_COUNTERS)
		return pmu_read_select(cpu, n, val);
	return pmu_read_counter(cpu, n - LEGACY_COUNTERS, val);
}

static bool write_legacy(struct pmu_cpu *cpu, unsigned int n, uint64_t val)
{
	if (!pmu_has(cpu, PMU_LEGACY))
		return false;
	if (n < LEGACY_COUNTERS)
		return write_select(cpu, n, val);
	return pmu_write_counter(cpu, n - LEGACY_COUNTERS, val);
}

static bool write_global_ctl(struct pmu_cpu *cpu, unsigned int n, uint64_t val)
{
	return pmu_change(cpu, &cpu->hw.global_ctl, val & COUNTER_BITS);
}

static bool clear_status(struct pmu_cpu *cpu, unsigned int n, uint64_t val)
{
	return pmu_change_status(cpu, val, 0);
}

static bool set_status(struct pmu_cpu *cpu, unsigned int n, uint64_t val)
{
	return pmu_change_status(cpu, 0, val & (COUNTER_BITS | PMU_LBR_FROZEN));
}

static const struct pmu_reg regs[] = {
	{ 0xc0010000, PMU_AMD, read_legacy, write_legacy,
	  .last = 2 * LEGACY_COUNTERS - 1 },
	{ 0xc0010200, PMU_ZEN, pmu_read_select, write_select,
	  .last = COUNTERS - 1, .paired = true },
	{ 0xc0010201, PMU_ZEN, pmu_read_counter, pmu_write_counter,
	  .last = COUNTERS - 1, .paired = true },
	{ 0xc0000300, PMU_ZEN5, pmu_read_status, pmu_write_ignored },
	{ 0xc0000301, PMU_ZEN5, pmu_read_global_ctl, write_global_ctl },
	{ 0xc0000302, PMU_ZEN5, pmu_read_zero, clear_status },
	{ 0xc0000303, PMU_ZEN5, pmu_read_zero, set_status },
};

void pmu_amd_init(void)
{
	pmu_add_regs(regs, ARRAY_SIZE(regs));
}
