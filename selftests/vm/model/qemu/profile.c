// SPDX-License-Identifier: GPL-2.0
/* An exact profile: the instructions retired in each block, on all CPUs. */
#include "qemu/osdep.h"
#include "qemu/lockable.h"
#include "pmu.h"

/* While this is set, no deadline lies ahead, so every block comes here. */
bool pmu_profiling;

/* A hash table with linear probing. Blocks that find no room are left out. */
static struct {
	uint64_t address;
	uint64_t instructions;
} blocks[MODEL_PROFILE_SLOTS];

static void charge(uint64_t address, uint64_t instructions)
{
	for (unsigned int tries = 0; tries < 64; tries++) {
		size_t slot = (address * 31 + tries) % ARRAY_SIZE(blocks);

		if (blocks[slot].instructions && blocks[slot].address != address)
			continue;
		blocks[slot].address = address;
		blocks[slot].instructions += instructions;
		return;
	}
}

void pmu_profile_block(struct pmu_cpu *cpu)
{
	uint64_t now = pmu_retired(cpu);

	QEMU_LOCK_GUARD(&pmu_lock);

	if (cpu->block)
		charge(cpu->block, now - cpu->block_retired);
	cpu->block = cpu->env->eip;
	cpu->block_retired = now;
}

void pmu_profile(bool on)
{
	struct pmu_cpu *cpu;

	qatomic_set(&pmu_profiling, on);
	if (!on)
		return;

	memset(blocks, 0, sizeof(blocks));
	pmu_for_each_cpu(cpu) {
		cpu->block = 0;
		memset(cpu->deadline, 0, sizeof(cpu->deadline));
	}
}

uint64_t pmu_profile_word(uint32_t slot, bool address)
{
	if (slot >= ARRAY_SIZE(blocks))
		return 0;
	return address ? blocks[slot].address : blocks[slot].instructions;
}
