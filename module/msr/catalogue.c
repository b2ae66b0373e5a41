// SPDX-License-Identifier: GPL-2.0
/*
 * The catalogue's rows, turned into masks for each address that this machine has. No
 * register is tried if it has a gate: some hypervisors answer 0, and some end the guest.
 */
#include <linux/bsearch.h>
#include <linux/kernel.h>
#include <linux/slab.h>
#include <linux/sort.h>
#include <linux/topology.h>

#include "core/client.h"
#include "core/compat.h"
#include "core/cpuinfo.h"
#include "msr/access.h"
#include "msr/catalogue.h"
#include "msr/lease.h"

/* Last, because its macros have short names. */
#include "catalogue/catalogue.h"

#define CPUID_MEMORY_ENCRYPTION	0x8000001f
#define HAS_SME_OR_SEV		GENMASK(1, 0)

#define SEV_STATUS		0xc0010131
#define SEV_STATUS_SECURE_AVIC	BIT_ULL(18)
#define CAPABILITY_FW_WRITES	BIT_ULL(13)
#define CAPABILITY_METRICS	BIT_ULL(15)

#define CPUID_FEATURES		0x7
#define HAS_MONITORING		BIT(12)
#define HAS_ALLOCATION		BIT(15)
/* IBRS, STIBP or SSBD. The kernel hides its own flags under a microcode that it distrusts. */
#define HAS_SPEC_CTRL		(BIT(26) | BIT(27) | BIT(31))
#define CPUID_AMD_FEATURES	0x80000008
#define HAS_AMD_SPEC_CTRL	(BIT(14) | BIT(15) | BIT(24))

#define CPUID_POWER		0x6
#define HAS_HIGHEST_CHANGE	BIT(15)
#define HAS_PECI_OVERRIDE	BIT(16)
#define HAS_FEEDBACK		BIT(19)
#define HAS_DIRECTED_INTERRUPT	BIT(24)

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

/* The model of an Intel CPU of family 6; otherwise 0. */
static unsigned int intel_model(void)
{
	return boot_cpu_data.x86_vendor == X86_VENDOR_INTEL && boot_cpu_data.x86 == 6 ?
	       boot_cpu_data.x86_model : 0;
}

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

	if (test->vendor && test->vendor != pmcx_cpuinfo.vendor)
		return false;
	if (test->leaf)
		return cpuid_output(test->leaf, 0, test->output) & BIT(test->bit);

	switch (gate) {
	case PMCX_GATE_PQR:
		return cpuid_output(CPUID_FEATURES, 0, PMCX_EBX) &
		       (HAS_MONITORING | HAS_ALLOCATION);
	case PMCX_GATE_SPEC_CTRL:
		return cpuid_output(CPUID_FEATURES, 0, PMCX_EDX) & HAS_SPEC_CTRL ||
		       cpuid_output(CPUID_AMD_FEATURES, 0, PMCX_EBX) & HAS_AMD_SPEC_CTRL;
	case PMCX_GATE_SEV:
		return cpuid_output(CPUID_MEMORY_ENCRYPTION, 0, PMCX_EAX) & HAS_SME_OR_SEV;
	case PMCX_GATE_SAVIC:
		return gate_on(PMCX_GATE_SEV) && msr_has(SEV_STATUS, SEV_STATUS_SECURE_AVIC);
	case PMCX_GATE_INTEL_WIDE_PMC:
		return gate_on(PMCX_GATE_PDCM) &&
		       msr_has(MSR_IA32_PERF_CAPABILITIES, CAPABILITY_FW_WRITES);
	case PMCX_GATE_INTEL_V2:
		return pmcx_cpuinfo.features & PMCX_FEATURE_GLOBAL_CTL;
	case PMCX_GATE_INTEL_V4:
		return pmcx_intel_perfmon_version() >= 4;
	case PMCX_GATE_INTEL_RAPL:
		/* It has no CPUID bit, and KVM answers 0 for the units and the energy. */
		return msr_has(MSR_RAPL_POWER_UNIT, U64_MAX);
	case PMCX_GATE_INTEL_PPIN:
		return boot_cpu_has(X86_FEATURE_INTEL_PPIN);
	case PMCX_GATE_INTEL_EXTRA:
		return pmcx_cpuinfo.counters;
	case PMCX_GATE_INTEL_METRICS:
		/* The small cores of a hybrid CPU lack it, like the slots counter. */
		return !(pmcx_cpuinfo.features & PMCX_FEATURE_HYBRID) && gate_on(PMCX_GATE_PDCM) &&
		       msr_has(MSR_IA32_PERF_CAPABILITIES, CAPABILITY_METRICS);
	case PMCX_GATE_L3_CAT:
		return allocates(RESOURCE_L3) || intel_model() == MODEL_HASWELL_SERVER;
	case PMCX_GATE_L3_CDP:
		return has_cdp(RESOURCE_L3);
	case PMCX_GATE_L2_CDP:
		return has_cdp(RESOURCE_L2);
	default:
		return true;
	}
}

/* How many registers of a row with this gate the machine has, at most. */
static unsigned int __init gate_count(unsigned int gate)
{
	if (!gate_on(gate))
		return 0;

	switch (gate) {
	case PMCX_GATE_AMD_LEGACY_PMC:
	case PMCX_GATE_AMD_PMC:
	case PMCX_GATE_INTEL_PMC:
	case PMCX_GATE_INTEL_WIDE_PMC:
		return pmcx_cpuinfo.counters;
	case PMCX_GATE_INTEL_FIXED:
		return pmcx_cpuinfo.fixed_counters;
	case PMCX_GATE_AMD_L3:
		return pmcx_cpuinfo.l3_counters;
	case PMCX_GATE_AMD_DF:
		return pmcx_cpuinfo.df_counters;
	case PMCX_GATE_AMD_UMC:
		return pmcx_cpuinfo.umc_counters;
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

DEFINE_READ_MOSTLY_HASHTABLE(pmcx_regs, PMCX_REGS_HASH_BITS);

const struct pmcx_reg pmcx_unknown_reg = {
	.present	= true,
	.domain		= PMCX_DOMAIN_UNKNOWN,
	.visible	= U64_MAX,
	.ceiling	= U64_MAX,
};

static struct pmcx_reg *all_regs;
static struct pmcx_reg ls_cfg;

/* By address, because each rule of a policy is looked up. Their rows have no gaps. */
static struct msr_range {
	u32 first;
	u32 last;
} forbidden[PMCX_CATALOGUE_ROWS] __ro_after_init;
static unsigned int nr_forbidden __ro_after_init;

/* Ranges that overlap are equal. */
static int compare_ranges(const void *left, const void *right)
{
	const struct msr_range *a = left, *b = right;

	return (a->first > b->last) - (a->last < b->first);
}

static void __init sort_forbidden(void)
{
	const struct pmcx_register *row;

	for (row = pmcx_catalogue; row < pmcx_catalogue + PMCX_CATALOGUE_ROWS; row++) {
		if (row->access != PMCX_ACCESS_FORBIDDEN)
			continue;
		forbidden[nr_forbidden].first = row->msr;
		forbidden[nr_forbidden++].last = row->msr + row->count - 1;
	}
	sort(forbidden, nr_forbidden, sizeof(*forbidden), compare_ranges, NULL);
}

bool pmcx_reg_forbidden(u32 msr)
{
	const struct msr_range key = { msr, msr };

	return bsearch(&key, forbidden, nr_forbidden, sizeof(*forbidden), compare_ranges) &&
	       !pmcx_address_reused(msr, intel_model());
}

void pmcx_reg_name(u32 msr, char name[PMCX_REGISTER_NAME_MAX])
{
	/* The whole array goes into a trace record. */
	memset(name, 0, PMCX_REGISTER_NAME_MAX);
	pmcx_catalogue_name_on(msr, intel_model(), name);
}

/* A number that the CPUs which are known to share the register have in common. */
u32 pmcx_reg_domain(const struct pmcx_reg *reg, unsigned int cpu)
{
	switch (reg->domain) {
	case PMCX_DOMAIN_CORE:
		return topology_physical_package_id(cpu) << 16 | topology_core_id(cpu);
	case PMCX_DOMAIN_L3:
		return per_cpu_llc_id(cpu);
	case PMCX_DOMAIN_PACKAGE:
		/* An Intel package of several dies has its power registers in each. */
		if (boot_cpu_data.x86_vendor == X86_VENDOR_INTEL)
			return topology_logical_die_id(cpu);
		return topology_physical_package_id(cpu);
	default:
		return cpu;
	}
}

static u64 __init if_power_has(u32 feature, u64 bits)
{
	return cpuid_output(CPUID_POWER, 0, PMCX_EAX) & feature ? bits : 0;
}

/*
 * The log bits that this CPU is known to have, the kernel's own among them. Writing
 * back a 0 would lose an event that came after the read, and a 1 in any other faults.
 */
static u64 __init existing_logs(u32 msr)
{
	switch (msr) {
	case MSR_IA32_THERM_STATUS:
		return BIT(1) | BIT(3) | BIT(5) |
		       (boot_cpu_has(X86_FEATURE_TM2) ? BIT(7) | BIT(9) : 0) |
		       (boot_cpu_has(X86_FEATURE_PLN) ? BIT(11) : 0) |
		       (boot_cpu_has(X86_FEATURE_HWP) ? BIT(13) | BIT(15) : 0);
	case MSR_IA32_PACKAGE_THERM_STATUS:
		return BIT(1) | BIT(3) | BIT(5) | BIT(7) | BIT(9) | BIT(11) |
		       if_power_has(HAS_DIRECTED_INTERRUPT, BIT(25)) |
		       if_power_has(HAS_FEEDBACK, BIT(26));
	case MSR_HWP_STATUS:
		return BIT(0) | BIT(2) | if_power_has(HAS_HIGHEST_CHANGE, BIT(3)) |
		       if_power_has(HAS_PECI_OVERRIDE, BIT(4) | BIT(5));
	default:
		return 0;
	}
}

/* The rest of a register with logs is status, which ignores a write. */
static void __init describe_logs(struct pmcx_reg *reg, const struct pmcx_register *row)
{
	const u64 logs = pmcx_register_bits(row, PMCX_FIELD_LOG);

	if (!logs)
		return;
	reg->command = logs;
	reg->cleared = ~logs;
	reg->set = existing_logs(row->msr);
}

static void __init describe(struct pmcx_reg *reg, const struct pmcx_register *row)
{
	static const u32 readers[] __initconst = {
		[PMCX_ACCESS_PUBLIC]	 = PMCX_RIGHT_ANYONE,
		[PMCX_ACCESS_ACTIVITY]	 = PMCX_RIGHT_SYSTEM | PMCX_RIGHT_RAWIO,
		[PMCX_ACCESS_PRIVILEGED] = PMCX_RIGHT_RAWIO,
	};

	reg->row = row;
	reg->readers = readers[row->access];
	reg->lease = row->lease;
	reg->domain = row->domain;
	reg->visible = ~pmcx_register_bits(row, PMCX_FIELD_HIDDEN);
	reg->ceiling = pmcx_register_ceiling(row);
	reg->command = pmcx_register_bits(row, PMCX_FIELD_COMMAND);
	reg->cleared = reg->command;
	reg->lock = pmcx_register_bits(row, PMCX_FIELD_LOCK);
	reg->counter = pmcx_register_bits(row, PMCX_FIELD_COUNTER);
	describe_logs(reg, row);
}

static unsigned int __init addresses_of(const struct pmcx_register *row)
{
	return row->access == PMCX_ACCESS_FORBIDDEN ? 0 : row->count;
}

static void __init add_row(const struct pmcx_register *row, struct pmcx_reg *regs)
{
	const unsigned int present = gate_count(row->gate_id);
	unsigned int n;

	for (n = 0; n < row->count; n++) {
		struct pmcx_reg *reg = &regs[n];

		describe(reg, row);
		reg->msr = row->msr + n * row->stride;
		if (pmcx_address_reused(reg->msr, intel_model()))
			continue;
		reg->present = n < present;
		if (reg->present && reg->lease)
			pmcx_lease_enrol(reg);
		hash_add(pmcx_regs, &reg->node, reg->msr);
	}
}

/*
 * LS_CFG is undocumented, so a site rule decides on it. But before Zen 2 the
 * kernel stops speculative store bypass with one of its bits.
 */
static void __init guard_ls_cfg(void)
{
	const unsigned int family = boot_cpu_data.x86;

	ls_cfg = pmcx_unknown_reg;
	ls_cfg.msr = MSR_AMD64_LS_CFG;
	ls_cfg.ceiling = ~BIT_ULL(family == 0x15 ? 54 : family == 0x16 ? 33 : 10);
	hash_add(pmcx_regs, &ls_cfg.node, ls_cfg.msr);
}

int __init pmcx_catalogue_init(void)
{
	unsigned int i, nr = 0;

	for (i = 0; i < PMCX_CATALOGUE_ROWS; i++)
		nr += addresses_of(&pmcx_catalogue[i]);
	all_regs = kvcalloc(nr, sizeof(*all_regs), GFP_KERNEL);
	if (!all_regs)
		return -ENOMEM;

	for (i = 0, nr = 0; i < PMCX_CATALOGUE_ROWS; i++) {
		if (addresses_of(&pmcx_catalogue[i]))
			add_row(&pmcx_catalogue[i], &all_regs[nr]);
		nr += addresses_of(&pmcx_catalogue[i]);
	}
	sort_forbidden();
	if (boot_cpu_has(X86_FEATURE_LS_CFG_SSBD))
		guard_ls_cfg();
	return 0;
}

void pmcx_catalogue_exit(void)
{
	kvfree(all_regs);
}
