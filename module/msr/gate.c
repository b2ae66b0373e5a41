// SPDX-License-Identifier: GPL-2.0
/*
 * Which of the catalogue's registers this machine has. None is probed if it has
 * a gate: some hypervisors answer 0, and some end the guest.
 */
#include <linux/pmcx/catalogue/gates.h>

#include "caps.h"
#include "catalogue.h"
#include "compat.h"
#include "hardware.h"
#include "lease.h"

#define CPUID_MEMORY_ENCRYPTION	0x8000001f
#define HAS_SME_OR_SEV		GENMASK(1, 0)

#define SEV_STATUS		0xc0010131
#define SEV_STATUS_SECURE_AVIC	BIT_ULL(18)
#define CAPABILITY_FW_WRITES	BIT_ULL(13)
#define CAPABILITY_METRICS	BIT_ULL(15)

#define CPUID_ALLOCATION	0x10
#define CPUID_AMD_ALLOCATION	0x80000020
#define HAS_CDP			BIT(2)

/* It allocates the L3 cache without saying so in CPUID. */
#define MODEL_HASWELL_SERVER	0x3f
#define HASWELL_CLASSES		4

#define WHOLE_ROW		UINT_MAX

/* Subleaves of CPUID_ALLOCATION, and their bits in its EBX. */
enum { RESOURCE_L3 = 1, RESOURCE_L2, RESOURCE_BANDWIDTH };
/* Subleaves of CPUID_AMD_ALLOCATION. */
enum { AMD_BANDWIDTH = 1, AMD_SLOW_BANDWIDTH };

static u32 __init cpuid_output(u32 leaf, u32 subleaf, enum pmcx_cpuid_output output)
{
	u32 regs[4];

	if (leaf > cpuid_eax(leaf & BIT(31)))
		return 0;
	cpuid_count(leaf, subleaf, &regs[PMCX_EAX], &regs[PMCX_EBX], &regs[PMCX_ECX],
		    &regs[PMCX_EDX]);
	return regs[output];
}

static bool __init msr_has(u32 msr, u64 bits)
{
	u64 value;

	return pmcx_rdmsr(msr, &value) && value & bits;
}

static bool __init allocates(u32 resource)
{
	return cpuid_output(CPUID_ALLOCATION, 0, PMCX_EBX) & BIT(resource);
}

static bool __init has_cdp(u32 resource)
{
	return allocates(resource) && cpuid_output(CPUID_ALLOCATION, resource, PMCX_ECX) & HAS_CDP;
}

static unsigned int __init classes_of_service(u32 leaf, u32 resource)
{
	return (u16)cpuid_output(leaf, resource, PMCX_EDX) + 1;
}

static bool __init gate_on(enum pmcx_gate gate)
{
	const struct pmcx_gate_test *test = &pmcx_gates[gate];

	if (test->vendor && test->vendor != pmcx_caps.vendor)
		return false;
	if (test->leaf)
		return cpuid_output(test->leaf, 0, test->output) & BIT(test->bit);

	switch (gate) {
	case PMCX_GATE_SEV:
		return cpuid_output(CPUID_MEMORY_ENCRYPTION, 0, PMCX_EAX) & HAS_SME_OR_SEV;
	case PMCX_GATE_SAVIC:
		return gate_on(PMCX_GATE_SEV) && msr_has(SEV_STATUS, SEV_STATUS_SECURE_AVIC);
	case PMCX_GATE_INTEL_WIDE_PMC:
		return gate_on(PMCX_GATE_PDCM) &&
		       msr_has(MSR_IA32_PERF_CAPABILITIES, CAPABILITY_FW_WRITES);
	case PMCX_GATE_INTEL_V2:
		return pmcx_caps.features & PMCX_FEATURE_GLOBAL_CTL;
	case PMCX_GATE_INTEL_V4:
		return pmcx_intel_perfmon_version() >= 4;
	case PMCX_GATE_INTEL_RAPL:
		/* It has no CPUID bit, and KVM answers 0 for the units and the energy. */
		return msr_has(MSR_RAPL_POWER_UNIT, U64_MAX);
	case PMCX_GATE_INTEL_PPIN:
		return boot_cpu_has(X86_FEATURE_INTEL_PPIN);
	case PMCX_GATE_INTEL_EXTRA:
		return pmcx_caps.counters;
	case PMCX_GATE_INTEL_METRICS:
		/* The large cores of a hybrid CPU have it, and this may be a small one. */
		return pmcx_caps.features & PMCX_FEATURE_HYBRID ||
		       (gate_on(PMCX_GATE_PDCM) &&
			msr_has(MSR_IA32_PERF_CAPABILITIES, CAPABILITY_METRICS));
	case PMCX_GATE_L3_CAT:
		return allocates(RESOURCE_L3) || pmcx_intel_model() == MODEL_HASWELL_SERVER;
	case PMCX_GATE_L3_CDP:
		return has_cdp(RESOURCE_L3);
	case PMCX_GATE_L2_CDP:
		return has_cdp(RESOURCE_L2);
	default:
		return true;
	}
}

unsigned int __init pmcx_gate_count(unsigned int gate)
{
	if (!gate_on(gate))
		return 0;

	switch (gate) {
	case PMCX_GATE_AMD_LEGACY_PMC:
	case PMCX_GATE_AMD_PMC:
	case PMCX_GATE_INTEL_PMC:
	case PMCX_GATE_INTEL_WIDE_PMC:
		return pmcx_caps.counters;
	case PMCX_GATE_INTEL_FIXED:
		return pmcx_caps.fixed_counters;
	case PMCX_GATE_AMD_L3:
		return pmcx_caps.l3_counters;
	case PMCX_GATE_AMD_DF:
		return pmcx_caps.df_counters;
	case PMCX_GATE_AMD_UMC:
		return pmcx_caps.umc_counters;
	case PMCX_GATE_L3_CAT:
		return allocates(RESOURCE_L3) ? classes_of_service(CPUID_ALLOCATION, RESOURCE_L3) :
						HASWELL_CLASSES;
	case PMCX_GATE_L2_CAT:
		return classes_of_service(CPUID_ALLOCATION, RESOURCE_L2);
	case PMCX_GATE_INTEL_MBA:
		return classes_of_service(CPUID_ALLOCATION, RESOURCE_BANDWIDTH);
	case PMCX_GATE_AMD_MBA:
		return classes_of_service(CPUID_AMD_ALLOCATION, AMD_BANDWIDTH);
	case PMCX_GATE_AMD_SMBA:
		return classes_of_service(CPUID_AMD_ALLOCATION, AMD_SLOW_BANDWIDTH);
	default:
		return WHOLE_ROW;
	}
}
