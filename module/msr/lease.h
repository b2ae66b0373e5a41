/* SPDX-License-Identifier: GPL-2.0 */
/* Classes of registers that the kernel drives too, and that one client at a time may take. */
#ifndef PMCX_LEASE_H
#define PMCX_LEASE_H

#include "msr/batch.h"
#include "msr/catalogue.h"

/**
 * struct pmcx_lease_ops - what is particular to a class; all but the first are optional
 * @store: puts a register of this CPU into an earlier state
 * @adapt: fits a register's description to this machine
 * @alias_of: the address that holds the state of @msr, where it has two
 * @is_state: whether a register that cannot be written is to be reset all the same
 * @reserve: keeps the kernel out, or else fills in the reason and its detail
 * @unreserve: lets it in again
 * @evicted: the kernel has taken the registers. Callable from any context
 * @taken_over: whether the kernel, having done so, relies on the holder's value @now
 *	in a register that held @before. It clears those of @commands that it relies on
 * @commands: the bits to remember of a write of @value, for @revert
 * @revert: takes those commands back on this CPU
 */
struct pmcx_lease_ops {
	bool (*store)(const struct pmcx_reg *reg, u64 value);
	void (*adapt)(struct pmcx_reg *reg);
	u32 (*alias_of)(u32 msr);
	bool (*is_state)(u32 msr);
	bool (*reserve)(u64 *detail);
	void (*unreserve)(void);
	bool (*evicted)(void);
	bool (*taken_over)(u32 msr, u64 before, u64 now, u64 *commands);
	u64 (*commands)(u32 msr, u64 value);
	void (*revert)(u64 commands);
};

#define pmcx_for_each_lease_id(id)	for (id = PMCX_LEASE_PMU; id < PMCX_NR_LEASES; id++)

extern const struct pmcx_lease_ops pmcx_pmu_ops;
extern const struct pmcx_lease_ops pmcx_qos_ops;

int pmcx_qos_init(void);
void pmcx_qos_exit(void);

/* Learns what resctrl is doing, for a lease that has to yield. Not under the hotplug lock. */
void pmcx_resctrl_ask(void);

bool pmcx_is_write_only(const struct pmcx_reg *reg);
enum pmcx_reason pmcx_fault_reason(const struct pmcx_reg *reg);

void pmcx_lease_enrol(struct pmcx_reg *reg);
int pmcx_leases_init(void);
void pmcx_leases_exit(void);

/* On the register's CPU, with interrupts off. */
bool pmcx_lease_save(const struct pmcx_reg *reg, u64 old, u64 value);
void pmcx_lease_track(const struct pmcx_reg *reg, u64 now);
enum pmcx_reason pmcx_lease_verify(struct pmcx_client *client, enum pmcx_lease id);
u64 pmcx_lease_stamp(enum pmcx_lease id);

/* Under pmcx_write_lock(). */
struct pmcx_client *pmcx_lease_owner(enum pmcx_lease id);
unsigned int pmcx_leases_of(const struct pmcx_client *client);
int pmcx_lease_check(const struct pmcx_client *client, const struct pmcx_step *step,
		     struct pmcx_refusal *why);
int pmcx_lease_try(const struct pmcx_step *step, struct pmcx_refusal *why);
int pmcx_lease_take(struct pmcx_client *client, const struct pmcx_step *step,
		    struct pmcx_refusal *why);
bool pmcx_lease_is_lent(enum pmcx_lease id);
bool pmcx_lease_yields(enum pmcx_lease id);
void pmcx_leases_yield(void);
bool pmcx_lease_allowed(enum pmcx_lease id);
void pmcx_lease_end(enum pmcx_lease id);
void pmcx_leases_suspend(int cpu);
void pmcx_leases_resume(int cpu);

#endif
