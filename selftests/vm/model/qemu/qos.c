// SPDX-License-Identifier: GPL-2.0
/*
 * AMD's L3 monitoring, with assignable bandwidth counters (ABMC). Traffic is a
 * fixed share of the instructions retired under an RMID or a CLOSID. The limits
 * of cache and bandwidth allocation are held, but restrict nothing.
 */
#include "qemu/osdep.h"
#include "qemu/units.h"
#include "pmu.h"

#define RMIDS		4096
#define ZEN2_RMIDS	256
#define CLOSIDS		16
#define COUNTERS	32
#define TYPES		7
#define WIDTH		44
#define LINE_BYTES	64

#define ALL_WAYS	0xffff
#define UNLIMITED	BIT(12)

#define EXT_ABMC	BIT_ULL(0)

#define CFG_DEFINED	0xcfff8fff0000007fULL
#define CFG_CLOSID	BIT_ULL(47)
#define CFG_COUNT	BIT_ULL(62)
#define CFG_APPLY	BIT_ULL(63)

#define SELECT_DEFINED	0xfff800000ffULL
#define EVENT_OCCUPANCY	1
#define EVENT_TOTAL	2
#define EVENT_LOCAL	3
#define EVENT_ABMC	0x80000001

#define UNAVAILABLE	BIT_ULL(62)
#define ERROR		BIT_ULL(63)

struct bandwidth {
	uint64_t start;		/* what its source had retired when it was cleared */
	bool unread;		/* since then */
};

/* A source is an RMID, or RMIDS plus a CLOSID. */
struct pmu_qos {
	uint64_t banked[RMIDS + CLOSIDS];
	uint64_t ways[CLOSIDS];
	uint64_t limit[CLOSIDS];
	uint64_t types[2];
	struct bandwidth by_rmid[RMIDS];
	struct {
		uint64_t config;
		struct bandwidth count;
	} counter[COUNTERS];
};

uint32_t pmu_traffic_scale = 1;
bool pmu_abmc_blind;

static unsigned int nr_rmids(const struct pmu_cpu *cpu)
{
	return pmu_has(cpu, PMU_ZEN5) ? RMIDS : ZEN2_RMIDS;
}

static bool runs(const struct pmu_cpu *cpu, unsigned int source)
{
	return source == extract64(cpu->hw.qos_assoc, 0, 32) ||
	       source == RMIDS + extract64(cpu->hw.qos_assoc, 32, 32);
}

static uint64_t retired(struct pmu_cpu *cpu, unsigned int source)
{
	uint64_t sum = cpu->l3->qos->banked[source];
	struct pmu_cpu *other;

	pmu_for_each_cpu(other)
		if (other->l3 == cpu->l3 && runs(other, source))
			sum += pmu_retired(other) - other->hw.qos_since;
	return sum;
}

static uint64_t occupancy(struct pmu_cpu *cpu, unsigned int rmid)
{
	struct pmu_cpu *other;
	uint64_t lines = 0;

	pmu_for_each_cpu(other)
		if (other->l3 == cpu->l3 && runs(other, rmid))
			lines += MiB / LINE_BYTES;
	return lines;
}

/* Each type moves half as many lines as the one before. */
static uint64_t traffic(uint64_t instructions, uint64_t types)
{
	uint64_t rate = revbit8(extract64(types, 0, TYPES)) >> 1;

	return extract64(muldiv64(instructions, rate * pmu_traffic_scale, PMU_ONE), 0, WIDTH);
}

static void clear(struct pmu_cpu *cpu, struct bandwidth *count, unsigned int source)
{
	*count = (struct bandwidth){ retired(cpu, source), true };
}

/* Linux's resctrl.rst: the first read of a count that was set up anew is unavailable. */
static uint64_t read_bandwidth(struct pmu_cpu *cpu, struct bandwidth *count,
			       unsigned int source, uint64_t types)
{
	if (count->unread) {
		count->unread = false;
		return UNAVAILABLE;
	}
	return traffic(retired(cpu, source) - count->start, types);
}

static unsigned int config_source(uint64_t config)
{
	return extract64(config, 32, 12) + (config & CFG_CLOSID ? RMIDS : 0);
}

static uint64_t assigned_count(struct pmu_cpu *cpu, unsigned int id)
{
	struct pmu_qos *qos = cpu->l3->qos;
	uint64_t config;

	if (!(cpu->hw.qos_config & EXT_ABMC) || id >= COUNTERS)
		return ERROR;
	config = qos->counter[id].config;
	if (!(config & CFG_COUNT))
		return UNAVAILABLE;
	return read_bandwidth(cpu, &qos->counter[id].count, config_source(config), config);
}

static bool read_count(struct pmu_cpu *cpu, unsigned int n, uint64_t *val)
{
	unsigned int id = extract64(cpu->hw.qos_select, 32, 12);
	uint32_t event = cpu->hw.qos_select;
	struct pmu_qos *qos = cpu->l3->qos;

	if (event == EVENT_ABMC)
		*val = assigned_count(cpu, id);
	else if (id >= nr_rmids(cpu) || !event || event > EVENT_LOCAL)
		*val = ERROR;
	else if (event == EVENT_OCCUPANCY)
		*val = occupancy(cpu, id);
	else if (cpu->hw.qos_config & EXT_ABMC)
		*val = UNAVAILABLE;
	else
		*val = read_bandwidth(cpu, &qos->by_rmid[id], id, qos->types[event - EVENT_TOTAL]);
	return true;
}

static bool read_select(struct pmu_cpu *cpu, unsigned int n, uint64_t *val)
{
	*val = cpu->hw.qos_select;
	return true;
}

static bool write_select(struct pmu_cpu *cpu, unsigned int n, uint64_t val)
{
	if (val & ~SELECT_DEFINED)
		return false;
	cpu->hw.qos_select = val;
	return true;
}

static bool read_assoc(struct pmu_cpu *cpu, unsigned int n, uint64_t *val)
{
	*val = cpu->hw.qos_assoc;
	return true;
}

static bool write_assoc(struct pmu_cpu *cpu, unsigned int n, uint64_t val)
{
	uint64_t *banked = cpu->l3->qos->banked;
	uint64_t old = cpu->hw.qos_assoc;
	uint64_t now = pmu_retired(cpu);

	if ((uint32_t)val >= nr_rmids(cpu) || val >> 32 >= CLOSIDS)
		return false;
	banked[(uint32_t)old] += now - cpu->hw.qos_since;
	banked[RMIDS + (old >> 32)] += now - cpu->hw.qos_since;
	cpu->hw.qos_since = now;
	cpu->hw.qos_assoc = val;
	return true;
}

static bool read_ext(struct pmu_cpu *cpu, unsigned int n, uint64_t *val)
{
	*val = cpu->hw.qos_config;
	return true;
}

static bool write_ext(struct pmu_cpu *cpu, unsigned int n, uint64_t val)
{
	if (val & ~EXT_ABMC)
		return false;
	cpu->hw.qos_config = val;
	return true;
}

static bool read_config(struct pmu_cpu *cpu, unsigned int n, uint64_t *val)
{
	*val = pmu_abmc_blind ? 0 : cpu->hw.abmc_config;
	return cpu->hw.qos_config & EXT_ABMC;
}

static bool write_config(struct pmu_cpu *cpu, unsigned int n, uint64_t val)
{
	unsigned int id = extract64(val, 48, 12), source = config_source(val);
	struct pmu_qos *qos = cpu->l3->qos;

	if (!(cpu->hw.qos_config & EXT_ABMC) || val & ~CFG_DEFINED ||
	    id >= COUNTERS || source >= RMIDS + CLOSIDS)
		return false;
	cpu->hw.abmc_config = val;
	if (val & CFG_APPLY) {
		qos->counter[id].config = val & ~CFG_APPLY;
		clear(cpu, &qos->counter[id].count, source);
	}
	return true;
}

static bool read_description(struct pmu_cpu *cpu, unsigned int n, uint64_t *val)
{
	*val = cpu->l3->qos->counter[extract64(cpu->hw.abmc_config, 48, 12)].config;
	return cpu->hw.qos_config & EXT_ABMC;
}

static bool read_types(struct pmu_cpu *cpu, unsigned int n, uint64_t *val)
{
	*val = cpu->l3->qos->types[n];
	return true;
}

static bool write_types(struct pmu_cpu *cpu, unsigned int n, uint64_t val)
{
	struct pmu_qos *qos = cpu->l3->qos;

	if (val >> TYPES)
		return false;
	if (val == qos->types[n])
		return true;
	qos->types[n] = val;
	for (unsigned int rmid = 0; rmid < RMIDS; rmid++)
		clear(cpu, &qos->by_rmid[rmid], rmid);
	return true;
}

static bool read_ways(struct pmu_cpu *cpu, unsigned int n, uint64_t *val)
{
	*val = cpu->l3->qos->ways[n];
	return true;
}

static bool write_ways(struct pmu_cpu *cpu, unsigned int n, uint64_t val)
{
	if (val > ALL_WAYS)
		return false;
	cpu->l3->qos->ways[n] = val;
	return true;
}

static bool read_limit(struct pmu_cpu *cpu, unsigned int n, uint64_t *val)
{
	*val = cpu->l3->qos->limit[n];
	return true;
}

static bool write_limit(struct pmu_cpu *cpu, unsigned int n, uint64_t val)
{
	if (val >= 2 * UNLIMITED)
		return false;
	cpu->l3->qos->limit[n] = val;
	return true;
}

static const struct pmu_reg regs[] = {
	{ 0xc8d, PMU_ZEN, read_select, write_select },
	{ 0xc8e, PMU_ZEN, read_count },
	{ 0xc8f, PMU_ZEN, read_assoc, write_assoc },
	{ 0xc90, PMU_ZEN5, read_ways, write_ways, 0, CLOSIDS - 1 },
	{ 0xc0000200, PMU_ZEN5, read_limit, write_limit, 0, CLOSIDS - 1 },
	{ 0xc00003fd, PMU_ZEN5, read_config, write_config },
	{ 0xc00003fe, PMU_ZEN5, read_description },
	{ 0xc00003ff, PMU_ZEN5, read_ext, write_ext },
	{ 0xc0000400, PMU_ZEN5, read_types, write_types, 0, 1 },
};

void pmu_qos_init(void)
{
	pmu_add_regs(regs, ARRAY_SIZE(regs));
}

void pmu_qos_reset(struct pmu_cpu *cpu)
{
	cpu->hw.qos_since = pmu_retired(cpu);
	if (cpu->l3 != cpu)
		return;

	g_free(cpu->qos);
	cpu->qos = g_new0(struct pmu_qos, 1);
	cpu->qos->types[0] = 0x7f;
	cpu->qos->types[1] = 0x15;
	for (unsigned int n = 0; n < CLOSIDS; n++) {
		cpu->qos->ways[n] = ALL_WAYS;
		cpu->qos->limit[n] = UNLIMITED;
	}
}
