// SPDX-License-Identifier: GPL-2.0
/* RDMSR and WRMSR: find the unit that has the register, or fault. */
#include "qemu/osdep.h"
#include "qemu/lockable.h"
#include "tcg/helper-tcg.h"
#include "pmu.h"

/* One meaning of an address. The first whose needs are met holds. */
struct binding {
	struct pmu_reg reg;
	unsigned int n;
};

/* Address to a GSList of bindings; constant once the guest runs. */
static GHashTable *bindings;

void pmu_add_regs(const struct pmu_reg *regs, size_t count)
{
	if (!bindings)
		bindings = g_hash_table_new(NULL, NULL);

	for (const struct pmu_reg *reg = regs; reg < regs + count; reg++) {
		for (unsigned int n = reg->first; n <= reg->last; n++) {
			gpointer key = GUINT_TO_POINTER(reg->base + (n << reg->paired));
			GSList *list = g_hash_table_lookup(bindings, key);
			struct binding *binding = g_new(struct binding, 1);

			*binding = (struct binding){ *reg, n };
			g_hash_table_insert(bindings, key, g_slist_append(list, binding));
		}
	}
}

bool pmu_read_zero(struct pmu_cpu *cpu, unsigned int n, uint64_t *val)
{
	*val = 0;
	return true;
}

bool pmu_write_ignored(struct pmu_cpu *cpu, unsigned int n, uint64_t val)
{
	return true;
}

static bool access_reg(CPUX86State *env, const GSList *list, bool write)
{
	uint64_t val = deposit64(env->regs[R_EAX], 32, 32, env->regs[R_EDX]);
	struct pmu_cpu *cpu = pmu_cpu(env);

	QEMU_LOCK_GUARD(&pmu_lock);

	for (; list; list = list->next) {
		const struct binding *b = list->data;

		if (!pmu_has(cpu, b->reg.needs))
			continue;
		if (write)
			return b->reg.write && b->reg.write(cpu, b->n, val);
		if (!b->reg.read || !b->reg.read(cpu, b->n, &val))
			return false;
		env->regs[R_EAX] = (uint32_t)val;
		env->regs[R_EDX] = val >> 32;
		return true;
	}
	pmu_record_trespass(env, env->regs[R_ECX], write);
	return false;
}

bool pmu_msr(CPUX86State *env, bool write, uintptr_t retaddr)
{
	uint32_t msr = env->regs[R_ECX];
	const GSList *list = g_hash_table_lookup(bindings, GUINT_TO_POINTER(msr));

	if (msr < MSR_APIC_START || msr > MSR_APIC_END)
		pmu_cpu(env)->cost[MODEL_MSR_ACCESSES]++;
	if (pmu_fault_due(msr) || (list && !access_reg(env, list, write)))
		raise_exception_ra(env, EXCP0D_GPF, retaddr);

	/* The host and guest filters depend on EFER.SVME. */
	if (write && msr == MSR_EFER)
		pmu_reprogram(pmu_cpu(env));
	/* Linux zeroes the microcode revision before it reads it. */
	return list || (write && msr == MSR_IA32_UCODE_REV);
}
