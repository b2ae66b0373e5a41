/* SPDX-License-Identifier: GPL-2.0 */
/* What hooks.patch calls, outside the translator. */
#ifndef PMU_HOOKS_H
#define PMU_HOOKS_H

void pmu_cpuid(CPUX86State *env, uint32_t leaf, uint32_t subleaf,
	       uint32_t *eax, uint32_t *ebx, uint32_t *ecx, uint32_t *edx);

/* Do the RDMSR or WRMSR in the registers; false leaves it to QEMU. */
bool pmu_msr(CPUX86State *env, bool write, uintptr_t retaddr);

void pmu_count_ipi(CPUX86State *env);

/* @cpu is about to store to a page that has translated code. */
void pmu_code_store(CPUState *cpu, uint64_t ram_addr, unsigned int size);

#endif
