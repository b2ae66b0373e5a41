// SPDX-License-Identifier: GPL-2.0
/* What each core event counts. docs/dev/model.md states the same rules. */
#include "qemu/osdep.h"
#include "pmu.h"

#define PER_INSN(n)	{ .of[PMU_RETIRED] = (n) }
#define INSTRUCTIONS	PER_INSN(PMU_ONE)
#define CYCLES		PER_INSN(PMU_CYCLES_PER_INSN * PMU_ONE)
#define REF_CYCLES	INSTRUCTIONS
#define SLOTS		PER_INSN(6 * PMU_CYCLES_PER_INSN * PMU_ONE)
#define CACHE_REFS	PER_INSN(PMU_ONE / 4)
#define CACHE_MISSES	PER_INSN(PMU_ONE / 32)
#define BRANCHES	{ { 0, PMU_ONE, PMU_ONE, PMU_ONE, PMU_ONE, PMU_ONE } }
#define CONDITIONAL	{ { 0, 0, PMU_ONE, PMU_ONE, PMU_ONE, PMU_ONE } }
#define TAKEN		{ { 0, PMU_ONE, PMU_ONE, PMU_ONE, 0, 0 } }
#define MISPREDICTED	{ { 0, 0, 0, PMU_ONE, 0, PMU_ONE } }

static const struct {
	unsigned int vendor;
	uint16_t event;
	uint8_t umask;
	struct pmu_rate rate;
} events[] = {
	{ PMU_AMD, 0x0c0, 0x00, INSTRUCTIONS },
	{ PMU_AMD, 0x076, 0x00, CYCLES },
	{ PMU_AMD, 0x120, 0x01, REF_CYCLES },
	{ PMU_AMD, 0x0c2, 0x00, BRANCHES },
	{ PMU_AMD, 0x0c3, 0x00, MISPREDICTED },
	{ PMU_AMD, 0x0c4, 0x00, TAKEN },
	{ PMU_AMD, 0x0d1, 0x00, CONDITIONAL },
	{ PMU_AMD, 0x060, 0xff, CACHE_REFS },
	{ PMU_AMD, 0x064, 0x09, CACHE_MISSES },
	{ PMU_INTEL, 0xc0, 0x00, INSTRUCTIONS },
	{ PMU_INTEL, 0x3c, 0x00, CYCLES },
	{ PMU_INTEL, 0x3c, 0x01, REF_CYCLES },
	{ PMU_INTEL, 0xa4, 0x01, SLOTS },
	{ PMU_INTEL, 0xc4, 0x00, BRANCHES },
	{ PMU_INTEL, 0xc5, 0x00, MISPREDICTED },
	{ PMU_INTEL, 0x2e, 0x4f, CACHE_REFS },
	{ PMU_INTEL, 0x2e, 0x41, CACHE_MISSES },
};

/* An emulator cannot know these events, but a wrong encoding must show. */
uint32_t pmu_default_rate(uint64_t event, uint64_t umask, uint64_t qualifiers)
{
	return event ? 1 + (31 * event + 7 * umask + qualifiers) % 251 : 0;
}

struct pmu_rate pmu_core_rate(const struct pmu_cpu *cpu, uint64_t select)
{
	uint64_t event = extract64(select, 0, 8) | extract64(select, 32, 4) << 8;
	uint64_t qualifiers = (select & PMU_SEL_QUALIFIERS) >> 16;
	uint64_t umask = extract64(select, 8, 8);

	for (size_t i = 0; i < ARRAY_SIZE(events) && !qualifiers; i++)
		if (pmu_has(cpu, events[i].vendor) &&
		    events[i].event == event && events[i].umask == umask)
			return events[i].rate;
	return (struct pmu_rate)PER_INSN(pmu_default_rate(event, umask, qualifiers));
}
