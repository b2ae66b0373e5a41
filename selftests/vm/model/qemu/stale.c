// SPDX-License-Identifier: GPL-2.0
/*
 * QEMU drops the translations of some code before a store to it. A parallel vCPU
 * can translate the old bytes again in between, and all then run those for good:
 * in Linux, the INT3 that stood at a jump label while it was patched.
 *
 * So drop them once more when the storing vCPU leaves its block. That is enough for
 * Linux, which tells the other CPUs later. A store during the translation of a
 * page's first block is not covered, since QEMU does not yet watch that page.
 */
#include "qemu/osdep.h"
#include "cpu.h"
#include "exec/exec-all.h"
#include "hooks.h"

struct span {
	ram_addr_t first, last;
};

/* The latest that is queued. A string instruction makes many stores in a row. */
static __thread struct span *pending;

static void drop_translations(CPUState *cpu, run_on_cpu_data data)
{
	g_autofree struct span *span = data.host_ptr;

	pending = NULL;
	tb_invalidate_phys_range(span->first, span->last);
}

void pmu_code_store(CPUState *cpu, uint64_t ram_addr, unsigned int size)
{
	if (!qemu_tcg_mttcg_enabled())
		return;
	if (!pending || pending->last + 1 != ram_addr) {
		pending = g_new(struct span, 1);
		pending->first = ram_addr;
		async_run_on_cpu(cpu, drop_translations, RUN_ON_CPU_HOST_PTR(pending));
	}
	pending->last = ram_addr + size - 1;
}
