/* SPDX-License-Identifier: GPL-2.0 */
/* Shared by lease.c, which says who has a class, and shadow.c, which has its values. */
#ifndef PMCX_SHADOW_H
#define PMCX_SHADOW_H

#include "lease.h"

#define SLOTS	BITS_PER_LONG

/**
 * struct shadow - a class on one CPU; only that CPU touches it while it is online
 * @active: the holder has written here
 * @parked: reset until the CPU or the machine is back
 * @saved: the slots that have a @before
 * @tracked: the slots that the holder has written
 * @commands: for the class's revert()
 * @before: by slot, what to put back
 * @last: by slot, what the register last held
 * @stamp: grows when the lease starts here, and with each write of a counter
 */
struct shadow {
	bool active;
	bool parked;
	unsigned long saved;
	unsigned long tracked;
	u64 commands;
	u64 before[SLOTS];
	u64 last[SLOTS];
	u64 stamp;
};

/**
 * struct lease - a class of registers
 * @id: which
 * @ops: what is particular to it
 * @regs: by slot, in the catalogue's order
 * @home: by slot, the slot that has its state
 * @nr_regs: slots in use
 * @per_cpu: the slots that are saved and reset on each CPU
 * @shared: the slots that CPUs share, which holds undo
 * @state: of each CPU
 * @owner: or NULL
 * @lent: a child of the owner has written under it
 * @cpus: where it has written
 * @written: by slot, the bits that it has
 *
 * pmcx_write_lock() guards the last four; the others are constant.
 */
struct lease {
	enum pmcx_lease id;
	const struct pmcx_lease_ops *ops;
	const struct pmcx_reg *regs[SLOTS];
	u8 home[SLOTS];
	unsigned int nr_regs;
	unsigned long per_cpu;
	unsigned long shared;
	struct shadow __percpu *state;
	struct pmcx_client *owner;
	bool lent;
	struct cpumask cpus;
	u64 written[SLOTS];
};

/* On this CPU, with interrupts off. */
bool pmcx_shadow_save(const struct lease *lease, const struct pmcx_reg *reg, u64 old, u64 value);
void pmcx_shadow_track(const struct lease *lease, const struct pmcx_reg *reg, u64 now);
enum pmcx_reason pmcx_shadow_verify(const struct lease *lease);

/* Under pmcx_write_lock(). @cpu may be PMCX_ALL_CPUS. */
void pmcx_shadow_park(const struct lease *lease, int cpu);
void pmcx_shadow_unpark(const struct lease *lease, int cpu);
bool pmcx_shadow_parked(const struct lease *lease);
void pmcx_shadow_end(const struct lease *lease);

#endif
