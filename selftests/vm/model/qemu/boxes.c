// SPDX-License-Identifier: GPL-2.0
/*
 * The uncore boxes of Sapphire Rapids: CHAs, in MSRs, and memory channels, behind
 * discovery.c. Each counts a share of the instructions that its package retires.
 */
#include "qemu/osdep.h"
#include "pmu.h"

/* Boxes are numbered through the two kinds. */
#define BOXES		(PMU_CHAS + PMU_CHANNELS)

/* A channel also has a fixed counter, of its clock. */
#define FIXED		PMU_BOX_COUNTERS
#define FIXED_COUNTER	0x38
#define FIXED_SELECT	0x54

#define CHA_FILTER	0xe
#define MSR_CBO_CONFIG	0x2ffe

#define CONTROL_FREEZE		BIT(0)
#define CONTROL_CLEAR_SELECTS	BIT(8)
#define CONTROL_CLEAR_COUNTERS	BIT(9)

#define EVENT_CLOCK	0x0001
#define EVENT_READS	0xcf05
#define EVENT_WRITES	0xf005

struct box {
	uint64_t control;
	uint64_t filter;
	uint64_t select[FIXED + 1];
	uint64_t value[FIXED + 1];
	uint64_t fraction[FIXED + 1];
	uint64_t settled;
};

struct pmu_boxes {
	struct box box[BOXES];
};

/* Box n of a kind gets n + 1 shares, so that no box can stand for another. */
static uint64_t shares(unsigned int n)
{
	return 1 + (n < PMU_CHAS ? n : n - PMU_CHAS);
}

static uint64_t all_shares(unsigned int n)
{
	uint64_t boxes = n < PMU_CHAS ? PMU_CHAS : PMU_CHANNELS;

	return boxes * (boxes + 1) / 2;
}

/* Events per all_shares() * PMU_ONE instructions. There is no enable bit. */
static uint64_t rate(unsigned int n, uint64_t select)
{
	uint64_t umask = extract64(select, 8, 8) | extract64(select, 32, 32) << 8;

	if (select == EVENT_CLOCK)
		return all_shares(n) * PMU_ONE;
	if (n >= PMU_CHAS && select == EVENT_READS)
		return shares(n) * PMU_ONE / 16;
	if (n >= PMU_CHAS && select == EVENT_WRITES)
		return shares(n) * PMU_ONE / 64;
	return shares(n) * pmu_default_rate(extract64(select, 0, 8), umask,
					    (select & PMU_SEL_QUALIFIERS) >> 16);
}

static struct box *settle(struct pmu_cpu *cpu, unsigned int n)
{
	struct box *box = &cpu->package->boxes->box[n];
	uint64_t one = all_shares(n) * PMU_ONE;
	uint64_t retired = 0, delta;
	struct pmu_cpu *other;

	pmu_for_each_cpu(other)
		if (other->package == cpu->package)
			retired += pmu_retired(other);
	delta = box->control & CONTROL_FREEZE ? 0 : retired - box->settled;
	box->settled = retired;

	for (unsigned int i = 0; i <= FIXED; i++) {
		uint64_t select = box->select[i];

		if (i == FIXED)
			select = select & PMU_SEL_EN ? EVENT_CLOCK : 0;
		box->fraction[i] += delta * rate(n, select);
		box->value[i] = (box->value[i] + box->fraction[i] / one) & PMU_MAX;
		box->fraction[i] %= one;
	}
	return box;
}

/* Writing to @reg of @box. The bits that clear do not stay set. */
static void store(struct box *box, uint64_t *reg, uint64_t val)
{
	*reg = val;
	if (box->control & CONTROL_CLEAR_SELECTS)
		memset(box->select, 0, sizeof(box->select));
	if (box->control & CONTROL_CLEAR_COUNTERS)
		memset(box->value, 0, sizeof(box->value));
	box->control &= CONTROL_FREEZE;
	for (unsigned int i = 0; i <= FIXED; i++)
		box->value[i] &= PMU_MAX;
}

static uint64_t *cha_register(struct box *box, unsigned int offset)
{
	if (offset - PMU_CHA_SELECT < PMU_BOX_COUNTERS)
		return &box->select[offset - PMU_CHA_SELECT];
	if (offset - PMU_CHA_COUNTER < PMU_BOX_COUNTERS)
		return &box->value[offset - PMU_CHA_COUNTER];
	if (offset == CHA_FILTER)
		return &box->filter;
	return offset ? NULL : &box->control;
}

#define CHA_MSRS (PMU_CHA_MSR(1) - PMU_CHA_MSR(0))

static bool read_cha(struct pmu_cpu *cpu, unsigned int n, uint64_t *val)
{
	const uint64_t *reg = cha_register(settle(cpu, n / CHA_MSRS), n % CHA_MSRS);

	*val = reg ? *reg : 0;
	return reg || n % CHA_MSRS == PMU_CHA_STATUS;
}

static bool write_cha(struct pmu_cpu *cpu, unsigned int n, uint64_t val)
{
	struct box *box = settle(cpu, n / CHA_MSRS);
	uint64_t *reg = cha_register(box, n % CHA_MSRS);

	if (reg)
		store(box, reg, val);
	return reg || n % CHA_MSRS == PMU_CHA_STATUS;
}

static bool read_nr_chas(struct pmu_cpu *cpu, unsigned int n, uint64_t *val)
{
	*val = PMU_CHAS;
	return true;
}

/* A channel's counters are 8 bytes apart, and its selects 4. */
static uint64_t *channel_register(struct box *box, unsigned int offset)
{
	for (unsigned int i = 0; i <= FIXED; i++) {
		if (offset == (i == FIXED ? FIXED_SELECT : PMU_CHANNEL_SELECT + 4 * i))
			return &box->select[i];
		if (offset == (i == FIXED ? FIXED_COUNTER : PMU_CHANNEL_COUNTER + 8 * i))
			return &box->value[i];
	}
	return offset ? NULL : &box->control;
}

uint64_t pmu_channel_read(struct pmu_cpu *cpu, unsigned int channel, unsigned int offset)
{
	const uint64_t *reg = channel_register(settle(cpu, PMU_CHAS + channel), offset);

	return reg ? *reg : 0;
}

void pmu_channel_write(struct pmu_cpu *cpu, unsigned int channel, unsigned int offset,
		       uint64_t val)
{
	struct box *box = settle(cpu, PMU_CHAS + channel);
	uint64_t *reg = channel_register(box, offset);

	if (reg)
		store(box, reg, val);
}

static const struct pmu_reg regs[] = {
	{ PMU_CHA_MSR(0), PMU_BOXES, read_cha, write_cha, .last = PMU_CHAS * CHA_MSRS - 1 },
	{ MSR_CBO_CONFIG, PMU_BOXES, read_nr_chas },
};

void pmu_boxes_init(void)
{
	pmu_add_regs(regs, ARRAY_SIZE(regs));
}

void pmu_boxes_reset(struct pmu_cpu *cpu)
{
	g_free(cpu->boxes);
	cpu->boxes = cpu->package == cpu ? g_new0(struct pmu_boxes, 1) : NULL;
}
