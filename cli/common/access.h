/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reading a register on each CPU of a set. */
#ifndef CLI_ACCESS_H
#define CLI_ACCESS_H

#include <pmcx.h>

/* Fills values[cpu] for each CPU that it puts in @good. Warns and returns false if any failed. */
bool cli_read_cpus(int dev, uint32_t msr, const struct pmcx_cpus *cpus, uint64_t *values,
		   struct pmcx_cpus *good);

#endif
