// SPDX-License-Identifier: GPL-2.0
/* The catalogue's rows, turned into masks for each address. */
#include <linux/kernel.h>
#include <linux/slab.h>
#include <linux/topology.h>

#include "catalogue.h"
#include "client.h"
#include "compat.h"
#include "lease.h"

/* Last, because its macros have short names. */
#include <linux/pmcx/catalogue.h>

DEFINE_READ_MOSTLY_HASHTABLE(pmcx_regs, PMCX_REGS_HASH_BITS);

const struct pmcx_reg pmcx_unknown_reg = {
	.present	= true,
	.domain		= PMCX_DOMAIN_UNKNOWN,
	.visible	= U64_MAX,
	.ceiling	= U64_MAX,
};

static struct pmcx_reg *all_regs;
static struct pmcx_reg ls_cfg;

/* The model of an Intel CPU of family 6; otherwise 0. */
unsigned int pmcx_intel_model(void)
{
	return boot_cpu_data.x86_vendor == X86_VENDOR_INTEL && boot_cpu_data.x86 == 6 ?
	       boot_cpu_data.x86_model : 0;
}

bool pmcx_reg_forbidden(u32 msr)
{
	const struct pmcx_register *row = pmcx_catalogue_find_on(msr, pmcx_intel_model());

	return row && row->access == PMCX_ACCESS_FORBIDDEN;
}

void pmcx_reg_name(u32 msr, char name[PMCX_REGISTER_NAME_MAX])
{
	/* The whole array goes into a trace record. */
	memset(name, 0, PMCX_REGISTER_NAME_MAX);
	pmcx_catalogue_name_on(msr, pmcx_intel_model(), name);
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
}

static unsigned int __init addresses_of(const struct pmcx_register *row)
{
	return row->access == PMCX_ACCESS_FORBIDDEN ? 0 : row->count;
}

static void __init add_row(const struct pmcx_register *row, struct pmcx_reg *regs)
{
	const unsigned int present = pmcx_gate_count(row->gate_id);
	unsigned int n;

	for (n = 0; n < row->count; n++) {
		struct pmcx_reg *reg = &regs[n];

		describe(reg, row);
		reg->msr = row->msr + n * row->stride;
		if (pmcx_address_reused(reg->msr, pmcx_intel_model()))
			continue;
		reg->present = n < present;
		if (reg->present && reg->lease)
			pmcx_lease_enrol(reg);
		hash_add(pmcx_regs, &reg->node, reg->msr);
	}
}

/*
 * LS_CFG is undocumented, so a site entry decides on it. But before Zen 2 the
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
	if (boot_cpu_has(X86_FEATURE_LS_CFG_SSBD))
		guard_ls_cfg();
	return 0;
}

void pmcx_catalogue_exit(void)
{
	kvfree(all_regs);
}
