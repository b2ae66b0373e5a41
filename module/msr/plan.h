/* SPDX-License-Identifier: GPL-2.0 */
/* Checked accesses, grouped by CPU: what batches and watches run. */
#ifndef PMCX_PLAN_H
#define PMCX_PLAN_H

#include <linux/cpumask.h>
#include <linux/pmcx.h>

#include "hardware.h"

struct file;
struct pmcx_client;
struct pmcx_held;

/**
 * struct pmcx_step - one checked access
 * @op: as it was asked for
 * @reg: what the catalogue says of the address
 * @index: of @op in the caller's array
 * @done: the write has been made, and not rolled back
 * @allowed: the bits of @op.mask that it may change
 * @old: what the write found
 * @now: what it left
 * @held: where its undo is kept, if not in a lease
 *
 * Only a write changes @done and the last three, under pmcx_write_lock().
 */
struct pmcx_step {
	struct pmcx_msr_op op;
	const struct pmcx_reg *reg;
	u32 index;
	bool done;
	u64 allowed;
	u64 old;
	u64 now;
	struct pmcx_held *held;
};

/**
 * struct pmcx_plan - constant once it is made
 * @client: whose rights it has. The plan's owner holds the reference
 * @cpus: those that have steps
 * @first: by CPU, where its steps start; they end where the next one's do
 * @nr_steps: of all CPUs
 * @longest: the most steps that a CPU has
 * @pid: of the process that made it, for the tracepoints
 * @leases: a bit for each enum pmcx_lease whose registers it reads
 * @writes: some step is a write
 * @shared: some write is to a register that CPUs may share
 * @steps: by CPU, and then by index
 */
struct pmcx_plan {
	struct pmcx_client *client;
	cpumask_var_t cpus;
	u32 *first;
	u32 nr_steps;
	u32 longest;
	pid_t pid;
	u8 leases;
	bool writes;
	bool shared;
	struct pmcx_step steps[];
};

/* What a plan of @nr_ops costs in memory, for the quota. */
static inline size_t pmcx_plan_size(u32 nr_ops)
{
	return sizeof(struct pmcx_plan) + nr_ops * sizeof(struct pmcx_step) +
	       (nr_cpu_ids + 1) * sizeof(u32);
}

/* @nr_ops is 1 to PMCX_MAX_OPS. Returns an ERR_PTR(); a CPU that is offline is no failure. */
struct pmcx_plan *pmcx_plan_create(struct pmcx_client *client,
				   const struct pmcx_msr_op __user *ops, u32 nr_ops,
				   struct pmcx_refusal *why);
void pmcx_plan_free(struct pmcx_plan *plan);

/* The plan of a batch's file, which keeps it alive; NULL for any other file. */
const struct pmcx_plan *pmcx_batch_plan(struct file *file);

/* Whether the client may still do all of it. Sleeps. */
bool pmcx_plan_allowed(const struct pmcx_plan *plan);

/*
 * Does steps @from to before @to, which are reads and this CPU's, with
 * interrupts off, and fills results[step->index] of each. Returns whether all
 * succeeded.
 */
bool pmcx_plan_read(const struct pmcx_plan *plan, u32 from, u32 to, u64 time,
		    struct pmcx_msr_result *results);

/* One read on this CPU, with interrupts off. */
enum pmcx_reason pmcx_step_read(struct pmcx_client *client, const struct pmcx_step *step,
				pid_t pid, u64 *value);

/**
 * struct pmcx_round - the part of a plan that its CPUs do without an interruption
 * @plan: whose
 * @offset: of its first step, among each CPU's
 */
struct pmcx_round {
	const struct pmcx_plan *plan;
	u32 offset;
};

/* The steps of @cpu in it. @from is past @to if it has none left. */
static inline void pmcx_round_span(const struct pmcx_round *round, unsigned int cpu, u32 *from,
				   u32 *to)
{
	const u32 *first = &round->plan->first[cpu];

	*from = first[0] + round->offset;
	*to = min(first[1], *from + PMCX_BATCH_ROUND);
}

bool pmcx_round_has_steps(int cpu, void *round);

/* Calls @fn with @round on every online CPU that has steps in it, and waits. */
static __always_inline void pmcx_round_run(struct pmcx_round *round, smp_call_func_t fn)
{
	const struct pmcx_plan *plan = round->plan;

	if (plan->longest == plan->nr_steps)
		pmcx_call_on(plan->steps[0].op.cpu, fn, round);
	else if (!round->offset)
		on_each_cpu_mask(plan->cpus, fn, round, true);
	else
		on_each_cpu_cond_mask(pmcx_round_has_steps, fn, round, true, plan->cpus);
}

/* The bits of the step's register, from bit 0, that count up and wrap; else 0. */
u64 pmcx_step_counter_mask(const struct pmcx_step *step);

#endif
