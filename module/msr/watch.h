/* SPDX-License-Identifier: GPL-2.0 */
/* A watch: a batch of reads that a timer runs on each of its CPUs. */
#ifndef PMCX_WATCH_H
#define PMCX_WATCH_H

#include <linux/cpumask.h>
#include <linux/pmcx.h>

struct pmcx_object;
struct pmcx_watch;

/*
 * Takes each new value, without preemption. Calls for the values of one CPU never
 * overlap. @missed values of that CPU were due since the last call, and never read.
 */
typedef void pmcx_watch_fn(void *context, const struct pmcx_value *value, u64 missed);

/* @object lends its rights and quota. Returns an ERR_PTR(). No timer runs yet. */
struct pmcx_watch *pmcx_watch_create(struct pmcx_object *object, int batch, u64 interval,
				     pmcx_watch_fn *report, void *context,
				     struct pmcx_refusal *why);
/* A watch that has been updated must be stopped first. */
void pmcx_watch_destroy(struct pmcx_watch *watch);

const struct cpumask *pmcx_watch_cpus(const struct pmcx_watch *watch);
u32 pmcx_watch_nr_reads(const struct pmcx_watch *watch);

/* The owner serialises the calls below. */

/* Starts the timers, or makes them fit the machine again after hotplug or a suspend. */
void pmcx_watch_update(struct pmcx_watch *watch, bool asleep);
/* For good. Unless it is @revoked, the watch reads its next tick early. */
void pmcx_watch_stop(struct pmcx_watch *watch, bool revoked);
bool pmcx_watch_allowed(const struct pmcx_watch *watch);
/* Adds the causes of all gaps so far to the status and the incidents of @count. */
void pmcx_watch_marks(struct pmcx_watch *watch, struct pmcx_count *count);

#endif
