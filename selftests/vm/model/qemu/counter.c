// SPDX-License-Identifier: GPL-2.0
/* Core counters of either vendor: counting, overflow and RDPMC. */
#include "qemu/osdep.h"
#include "qemu/main-loop.h"
#include "hw/i386/apic_internal.h"
#include "tcg/helper-tcg.h"
#include "pmu.h"

#define MERGED_HIGH_MAX 0xffff

uint32_t pmu_stuck;

uint64_t pmu_retired(const struct pmu_cpu *cpu)
{
	uint64_t sum = 0;

	for (int context = 0; context < PMU_CONTEXTS; context++)
		sum += qatomic_read(&cpu->tally[context][PMU_RETIRED]);
	return sum;
}

uint8_t pmu_contexts(bool kernel, bool user)
{
	return (kernel ? BIT(0) | BIT(PMU_GUEST) : 0) |
	       (user ? BIT(PMU_USER) | BIT(PMU_GUEST | PMU_USER) : 0);
}

static void expire_deadlines(struct pmu_cpu *cpu)
{
	memset(cpu->deadline, 0, sizeof(cpu->deadline));
}

static void advance(struct pmu_cpu *cpu, unsigned int n, const uint64_t *delta)
{
	struct pmu_counter *c = &cpu->hw.counter[n];

	if (qatomic_read(&pmu_stuck) & BIT(n))
		return;
	for (int t = 0; t < PMU_TALLIES; t++)
		c->fraction += delta[t] * c->rate.of[t];
	c->value += c->fraction / PMU_ONE;
	c->fraction %= PMU_ONE;
	if (c->value <= PMU_MAX)
		return;

	c->value &= PMU_MAX;
	if (c->merged) {
		c[1].value = (c[1].value + 1) & MERGED_HIGH_MAX;
		if (c[1].value)
			return;
	}
	cpu->hw.global_status |= pmu_global_bit(n);
	if (c->interrupt) {
		cpu->hw.interrupt = true;
		expire_deadlines(cpu);
	}
}

/* Bring the counters up to date with the tallies. */
void pmu_settle(struct pmu_cpu *cpu)
{
	for (int context = 0; context < PMU_CONTEXTS; context++) {
		uint64_t *settled = cpu->settled[context];
		uint64_t *tally = cpu->tally[context];
		uint64_t delta[PMU_TALLIES];

		if (tally[PMU_RETIRED] == settled[PMU_RETIRED])
			continue;
		for (int t = 0; t < PMU_TALLIES; t++) {
			delta[t] = tally[t] - settled[t];
			settled[t] = tally[t];
		}
		for (unsigned int n = 0; n < PMU_COUNTERS; n++)
			if (cpu->hw.counter[n].contexts & BIT(context))
				advance(cpu, n, delta);
	}
}

/* WRMSR ends its block, so new settings hold from the next instruction on. */
void pmu_reprogram(struct pmu_cpu *cpu)
{
	pmu_settle(cpu);
	cpu->hw.reprogram = true;
	expire_deadlines(cpu);
}

/* How many instructions can retire before @c could overflow. */
static uint64_t headroom(const struct pmu_counter *c)
{
	uint32_t fastest = 0;

	for (int t = PMU_JUMPED; t < PMU_TALLIES; t++)
		fastest = MAX(fastest, c->rate.of[t]);
	fastest += c->rate.of[PMU_RETIRED];
	if (!fastest || !c->contexts || !c->interrupt)
		return PMU_MAX;
	return ((PMU_MAX + 1 - c->value) * PMU_ONE - c->fraction) / fastest;
}

/* The contexts share the headroom; the running one gets most of it. */
static void set_deadlines(struct pmu_cpu *cpu)
{
	uint32_t hflags = cpu->env->hflags;
	int running = (hflags & HF_CPL_MASK ? PMU_USER : 0) |
		      (hflags & HF_GUEST_MASK ? PMU_GUEST : 0);
	uint64_t room = PMU_MAX;

	for (unsigned int n = 0; n < PMU_COUNTERS; n++)
		room = MIN(room, headroom(&cpu->hw.counter[n]));
	for (int context = 0; context < PMU_CONTEXTS; context++)
		cpu->deadline[context] = cpu->tally[context][PMU_RETIRED] +
			room / 16 * (context == running ? 13 : 1);
}

static void signal_overflow(struct pmu_cpu *cpu)
{
	APICCommonState *apic = APIC_COMMON(env_archcpu(cpu->env)->apic_state);
	uint32_t *lvt = &apic->lvt[APIC_LVT_PERFORM];

	pmu_lbr_freeze(cpu);

	BQL_LOCK_GUARD();
	if (*lvt & APIC_LVT_MASKED || extract32(*lvt, 8, 3) != APIC_DM_NMI)
		return;
	if (pmu_has(cpu, PMU_INTEL))
		*lvt |= APIC_LVT_MASKED;
	cpu_interrupt(env_cpu(cpu->env), CPU_INTERRUPT_NMI);
}

void helper_pmu_deadline(CPUX86State *env)
{
	struct pmu_cpu *cpu = pmu_cpu(env);

	pmu_settle(cpu);
	if (cpu->hw.reprogram) {
		cpu->hw.reprogram = false;
		if (pmu_has(cpu, PMU_INTEL))
			pmu_intel_program(cpu);
		else
			pmu_amd_program(cpu);
	}
	if (cpu->hw.interrupt) {
		cpu->hw.interrupt = false;
		signal_overflow(cpu);
	}
	if (qatomic_read(&pmu_profiling))
		pmu_profile_block(cpu);
	else
		set_deadlines(cpu);
}

void helper_pmu_rdpmc(CPUX86State *env)
{
	struct pmu_cpu *cpu = pmu_cpu(env);
	uint32_t index = env->regs[R_ECX];
	uint64_t val;

	if (env->hflags & HF_CPL_MASK && !(env->cr[4] & CR4_PCE_MASK))
		raise_exception_ra(env, EXCP0D_GPF, GETPC());
	cpu_svm_check_intercept_param(env, SVM_EXIT_RDPMC, 0, GETPC());

	cpu->cost[MODEL_RDPMCS]++;
	if (!(pmu_has(cpu, PMU_INTEL) ? pmu_intel_rdpmc(cpu, index, &val) :
					pmu_amd_rdpmc(cpu, index, &val)))
		raise_exception_ra(env, EXCP0D_GPF, GETPC());
	env->regs[R_EAX] = (uint32_t)val;
	env->regs[R_EDX] = val >> 32;
}

/* Write a register that bears on counting. */
bool pmu_change(struct pmu_cpu *cpu, uint64_t *reg, uint64_t val)
{
	pmu_reprogram(cpu);
	*reg = val;
	return true;
}

bool pmu_change_status(struct pmu_cpu *cpu, uint64_t clear, uint64_t set)
{
	pmu_settle(cpu);
	cpu->hw.global_status = (cpu->hw.global_status & ~clear) | set;
	return true;
}

bool pmu_read_select(struct pmu_cpu *cpu, unsigned int n, uint64_t *val)
{
	*val = cpu->hw.counter[n].select;
	return true;
}

bool pmu_read_counter(struct pmu_cpu *cpu, unsigned int n, uint64_t *val)
{
	const struct pmu_counter *c = &cpu->hw.counter[n];

	pmu_settle(cpu);
	*val = c->value | (c->merged ? c[1].value << PMU_WIDTH : 0);
	return true;
}

bool pmu_write_counter(struct pmu_cpu *cpu, unsigned int n, uint64_t val)
{
	struct pmu_counter *c = &cpu->hw.counter[n];

	pmu_change(cpu, &c->value, val & PMU_MAX);
	if (c->merged)
		c[1].value = val >> PMU_WIDTH;
	return true;
}

bool pmu_read_global_ctl(struct pmu_cpu *cpu, unsigned int n, uint64_t *val)
{
	*val = cpu->hw.global_ctl;
	return true;
}

bool pmu_read_status(struct pmu_cpu *cpu, unsigned int n, uint64_t *val)
{
	pmu_settle(cpu);
	*val = cpu->hw.global_status;
	return true;
}
