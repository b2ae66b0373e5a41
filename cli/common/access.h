/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The same accesses on each CPU of a set. */
#ifndef CLI_ACCESS_H
#define CLI_ACCESS_H

#include <pmcx.h>

/* A batch of all @ops for each of @cpus in turn. Fails as pmcx_batch_open() does. */
struct pmcx_batch *cli_batch_on(int dev, const struct pmcx_cpus *cpus,
				const struct pmcx_msr_op *ops, size_t nr_ops, unsigned int flags);

/* Fills values[cpu] for each CPU that it puts in @good. Warns and returns false if any failed. */
bool cli_read_cpus(int dev, uint32_t msr, const struct pmcx_cpus *cpus, uint64_t *values,
		   struct pmcx_cpus *good);

#endif
