// SPDX-License-Identifier: GPL-2.0
/* The services of leaf.h: cost meter, injected faults and trespasses. */
#include "qemu/osdep.h"
#include "qemu/lockable.h"
#include "pmu.h"

/* Instructions in one turn of the longest loop that counts as spinning. */
#define SPIN_MAX	128
#define PAUSE_TICKS	2000
#define PAUSES_PER_NAP	32
#define NAP_US		20
#define TRESPASSES_MAX	1024

static struct {
	uint32_t msr;
	uint32_t countdown;
} fault;

/* The latest ones, so that the kernel's probes at boot cannot crowd others out. */
static struct model_trespass trespasses[TRESPASSES_MAX];
static uint64_t nr_trespasses;

/*
 * With parallel vCPUs, each PAUSE takes QEMU's big lock. That is not fair, so one
 * that spins can keep another from its APIC for minutes, unless it rests.
 */
static void let_others_run(void)
{
	static __thread unsigned int pauses;

	if (qemu_tcg_mttcg_enabled() && ++pauses % PAUSES_PER_NAP == 0)
		g_usleep(NAP_US);
}

void helper_pmu_pause(CPUX86State *env, target_ulong ip)
{
	struct pmu_cpu *cpu = pmu_cpu(env);
	uint16_t *budget = &env_cpu(env)->neg.icount_decr.u16.low;
	uint64_t now = pmu_retired(cpu);

	/* Under -icount, let time pass: delay loops are most of a boot. */
	*budget -= MIN(*budget, PAUSE_TICKS);

	if (ip == cpu->pause_ip && now - cpu->pause_retired <= SPIN_MAX)
		cpu->spun += now - cpu->pause_retired;
	let_others_run();
	cpu->pause_ip = ip;
	cpu->pause_retired = now;
}

void pmu_count_ipi(CPUX86State *env)
{
	pmu_cpu(env)->cost[MODEL_IPIS]++;
}

static uint64_t meter(enum model_cost cost)
{
	struct pmu_cpu *cpu;
	uint64_t sum = 0;

	pmu_for_each_cpu(cpu) {
		if (cost == MODEL_INSTRUCTIONS)
			sum += pmu_retired(cpu) - qatomic_read(&cpu->spun);
		else
			sum += qatomic_read(&cpu->cost[cost]);
	}
	return sum;
}

static uint64_t retired(uint32_t index, bool user)
{
	CPUState *cs = qemu_get_cpu(index);

	if (!cs)
		return 0;
	return qatomic_read(&pmu_cpu(cpu_env(cs))->tally[user ? PMU_USER : 0][PMU_RETIRED]);
}

bool pmu_fault_due(uint32_t msr)
{
	if (qatomic_read(&fault.msr) != msr)
		return false;

	QEMU_LOCK_GUARD(&pmu_lock);
	return fault.msr == msr && fault.countdown && !--fault.countdown;
}

static uint32_t arm_fault(uint32_t msr, uint32_t countdown)
{
	uint32_t left = fault.countdown;

	qatomic_set(&fault.msr, msr);
	fault.countdown = countdown;
	return left;
}

void pmu_record_trespass(CPUX86State *env, uint32_t msr, bool write)
{
	struct model_trespass *t = &trespasses[nr_trespasses++ % TRESPASSES_MAX];

	*t = (struct model_trespass){ msr, write, { env->eip } };
	/* A stack that ends early leaves zeroes. */
	cpu_memory_rw_debug(env_cpu(env), env->regs[R_ESP], &t->trace[1],
			    sizeof(t->trace) - sizeof(t->trace[0]), false);
}

static uint64_t trespass_word(uint32_t n, uint32_t word)
{
	if (n >= MIN(nr_trespasses, TRESPASSES_MAX) ||
	    word >= sizeof(trespasses[0]) / sizeof(uint64_t))
		return 0;
	return ((const uint64_t *)&trespasses[n])[word];
}

uint64_t pmu_leaf(uint32_t request, uint32_t ebx, uint32_t edx)
{
	QEMU_LOCK_GUARD(&pmu_lock);

	switch (request) {
	case MODEL_IDENTIFY:
		return MODEL_MAGIC;
	case MODEL_METER:
		return ebx < MODEL_COSTS ? meter(ebx) : 0;
	case MODEL_FAULT:
		return arm_fault(ebx, edx);
	case MODEL_POWER_SCALE:
		pmu_power_scale(ebx);
		return 0;
	case MODEL_TRESPASS:
		return trespass_word(ebx, edx);
	case MODEL_FORGIVE:
		nr_trespasses = 0;
		return 0;
	case MODEL_PROFILE:
		pmu_profile(ebx);
		return 0;
	case MODEL_PROFILE_COUNT:
	case MODEL_PROFILE_BLOCK:
		return pmu_profile_word(ebx, request == MODEL_PROFILE_BLOCK);
	case MODEL_STICK:
		qatomic_set(&pmu_stuck, ebx);
		return 0;
	case MODEL_RETIRED:
		return retired(ebx, edx);
	case MODEL_TRAFFIC_SCALE:
		pmu_traffic_scale = ebx;
		return 0;
	case MODEL_BLIND:
		pmu_abmc_blind = ebx;
		return 0;
	default:
		return 0;
	}
}
