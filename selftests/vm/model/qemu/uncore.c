// SPDX-License-Identifier: GPL-2.0
/*
 * AMD's L3, Data Fabric and memory controller counters. Each counts a fixed
 * share of the instructions that its domain retires.
 */
#include "qemu/osdep.h"
#include "qemu/lockable.h"
#include "pmu.h"

/* Counters are numbered through the three units. */
#define L3		0
#define DF		6
#define DF_V2		(DF + 4)
#define UMC		(DF + 16)
#define COUNTERS	(UMC + 48)

#define UMC_EN		BIT_ULL(31)
#define UMC_OVERFLOW	BIT_ULL(PMU_WIDTH)

#define RDPMC_DF	6
#define RDPMC_L3	10
#define RDPMC_DF_V2	16

/* L3 masks select sixty-fourths of the traffic. */
#define WHOLE		64

struct uncore_counter {
	uint64_t select;
	uint64_t value;
	uint64_t fraction;
	uint64_t settled;
};

struct pmu_uncore {
	struct uncore_counter counter[COUNTERS];
};

static uint64_t l3_share(const struct pmu_cpu *cpu, uint64_t select)
{
	if (!pmu_has(cpu, PMU_ZEN5))
		return 2 * ctpop64(extract64(select, 48, 4)) *
		       ctpop64(extract64(select, 56, 8));
	return ctpop64(extract64(select, 56, 2)) *
	       (select & BIT_ULL(46) ? 4 : 1) * (select & BIT_ULL(47) ? 8 : 1);
}

static uint64_t l3_rate(uint64_t select)
{
	switch (extract64(select, 0, 16)) {
	case 0xff04:
		return PMU_ONE / 16;
	case 0x0104:
		return PMU_ONE / 64;
	default:
		return pmu_default_rate(extract64(select, 0, 8),
					extract64(select, 8, 8), 0);
	}
}

/* Events per WHOLE * PMU_ONE instructions. */
static uint64_t rate(const struct pmu_cpu *cpu, unsigned int n, uint64_t select)
{
	uint64_t event = extract64(select, 0, 8);
	uint64_t umask = extract64(select, 8, 8);

	if (!(select & (n >= UMC ? UMC_EN : PMU_SEL_EN)))
		return 0;
	if (n < DF)
		return l3_share(cpu, select) * l3_rate(select);
	/* A memory controller's event 0 is its clock. */
	if (n >= UMC)
		return WHOLE * (event ? pmu_default_rate(event, umask & 3, 0) : PMU_ONE);
	return WHOLE * pmu_default_rate(event | extract64(select, 32, 6) << 8,
					umask | extract64(select, 24, 4) << 8, 0);
}

static struct pmu_cpu *owner(struct pmu_cpu *cpu, unsigned int n)
{
	return n < DF ? cpu->l3 : cpu->package;
}

static struct uncore_counter *settle(struct pmu_cpu *cpu, unsigned int n)
{
	struct uncore_counter *c = &owner(cpu, n)->uncore->counter[n];
	struct pmu_cpu *other;
	uint64_t retired = 0;

	pmu_for_each_cpu(other)
		if (owner(other, n) == owner(cpu, n))
			retired += pmu_retired(other);

	c->fraction += (retired - c->settled) * rate(cpu, n, c->select);
	c->settled = retired;
	c->value += c->fraction / (WHOLE * PMU_ONE);
	c->fraction %= WHOLE * PMU_ONE;
	if (c->value > PMU_MAX)
		c->value = n >= UMC ? UMC_OVERFLOW | PMU_MAX : c->value & PMU_MAX;
	return c;
}

static bool read_select(struct pmu_cpu *cpu, unsigned int n, uint64_t *val)
{
	*val = settle(cpu, n)->select;
	return true;
}

static bool write_select(struct pmu_cpu *cpu, unsigned int n, uint64_t val)
{
	settle(cpu, n)->select = val;
	return true;
}

static bool read_counter(struct pmu_cpu *cpu, unsigned int n, uint64_t *val)
{
	*val = settle(cpu, n)->value;
	return true;
}

static bool write_counter(struct pmu_cpu *cpu, unsigned int n, uint64_t val)
{
	settle(cpu, n)->value = val & PMU_MAX;
	return true;
}

bool pmu_uncore_rdpmc(struct pmu_cpu *cpu, uint32_t index, uint64_t *val)
{
	QEMU_LOCK_GUARD(&pmu_lock);

	if (index < RDPMC_L3)
		return read_counter(cpu, DF + index - RDPMC_DF, val);
	if (index < RDPMC_DF_V2)
		return read_counter(cpu, L3 + index - RDPMC_L3, val);
	return pmu_has(cpu, PMU_ZEN5) && index - RDPMC_DF_V2 < UMC - DF_V2 &&
	       read_counter(cpu, DF_V2 + index - RDPMC_DF_V2, val);
}

static void add_unit(uint32_t msr, unsigned int needs, unsigned int first,
		     unsigned int end)
{
	const struct pmu_reg regs[] = {
		{ msr - 2 * first, needs, read_select, write_select,
		  first, end - 1, true },
		{ msr - 2 * first + 1, needs, read_counter, write_counter,
		  first, end - 1, true },
	};

	pmu_add_regs(regs, ARRAY_SIZE(regs));
}

void pmu_uncore_init(void)
{
	add_unit(0xc0010230, PMU_ZEN, L3, DF);
	add_unit(0xc0010240, PMU_ZEN, DF, DF_V2);
	add_unit(0xc0010248, PMU_ZEN5, DF_V2, UMC);
	add_unit(0xc0010800, PMU_ZEN5, UMC, COUNTERS);
}

void pmu_uncore_reset(struct pmu_cpu *cpu)
{
	g_free(cpu->uncore);
	cpu->uncore = cpu->l3 == cpu ? g_new0(struct pmu_uncore, 1) : NULL;
}
