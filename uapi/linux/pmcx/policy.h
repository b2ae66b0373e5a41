/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The site policy adds to the default rights, and a descriptor can give some
 * up. When either request returns, whatever it withdrew has stopped.
 */
#ifndef _UAPI_LINUX_PMCX_POLICY_H
#define _UAPI_LINUX_PMCX_POLICY_H

#include <linux/pmcx/base.h>

#define PMCX_MAX_RULES		8192
#define PMCX_MAX_GRANTS		1024

#define PMCX_EVERYONE		0xffffffffU	/* instead of a group */
#define PMCX_DEFAULT_BUDGET	0xffffffffU

/**
 * struct pmcx_rule - a register that may be read
 * @msr: the address. Rules for the same one add up
 * @gid: whom it is for, or PMCX_EVERYONE
 * @write_mask: the bits that may be written too, as far as the catalogue allows
 */
struct pmcx_rule {
	__u32 msr;
	__u32 gid;
	__aligned_u64 write_mask;
};

/**
 * struct pmcx_grant - rights that need no capability
 * @gid: whom they are for, or PMCX_EVERYONE
 * @rights: PMCX_RIGHT_KERNEL, PMCX_RIGHT_SYSTEM or both
 */
struct pmcx_grant {
	__u32 gid;
	__u32 rights;
};

/**
 * struct pmcx_policy_request - PMCX_POLICY_LOAD and PMCX_POLICY_GET
 * @header: no flags; a refusal's index is a rule's
 * @rules: pointer to an array of struct pmcx_rule
 * @grants: pointer to an array of struct pmcx_grant
 * @nr_rules: up to PMCX_MAX_RULES
 * @nr_grants: up to PMCX_MAX_GRANTS
 * @budget: general counters that the pool may take, or PMCX_DEFAULT_BUDGET
 * @rule_size: of an element of @rules
 * @reserved: its former name
 * @grant_size: of an element of @grants
 * @reserved2: 0
 *
 * A load needs PMCX_RIGHT_RAWIO, and replaces the whole policy. It refuses a
 * rule for a forbidden register.
 *
 * A get takes the two numbers as the room in the arrays, and returns how many
 * there are, which may be more. Rules come sorted by address and group.
 */
struct pmcx_policy_request {
	struct pmcx_header header;
	__aligned_u64 rules;
	__aligned_u64 grants;
	__u32 nr_rules;
	__u32 nr_grants;
	__u32 budget;
	union {
		__u32 rule_size;
		__u32 reserved;
	};
	__u32 grant_size;
	__u32 reserved2;
};

#define PMCX_NARROW_REGISTERS	(1U << 0)	/* to those of @rules */

/**
 * struct pmcx_narrow - PMCX_NARROW: give up rights for good, its children's too
 * @header: flags are PMCX_NARROW_REGISTERS
 * @cpus: those to keep
 * @rules: pointer to an array of struct pmcx_rule, all for PMCX_EVERYONE
 * @nr_rules: up to PMCX_MAX_RULES
 * @rights: the PMCX_RIGHT_* to keep
 * @rule_size: of an element of @rules
 * @reserved: 0
 *
 * The registers of @rules stay within reach as far as they were, whatever
 * @rights says. A narrowed descriptor can never keep a write, load a policy or
 * revoke a hold.
 */
struct pmcx_narrow {
	struct pmcx_header header;
	struct pmcx_cpumask cpus;
	__aligned_u64 rules;
	__u32 nr_rules;
	__u32 rights;
	__u32 rule_size;
	__u32 reserved;
};

#define PMCX_POLICY_LOAD	PMCX_IO(0x20)
#define PMCX_POLICY_GET		PMCX_IO(0x21)
#define PMCX_NARROW		PMCX_IO(0x22)

#endif
