/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BENCH_MSR_H
#define BENCH_MSR_H

#include "bench.h"

#define MSR_APERF	0xe8
#define NR_REGISTERS	16

/* Batches go round these, which are all different and harmless to read. */
uint32_t nth_register(unsigned int n);

struct cost peer_read_cost(int cpu);
/* @options.size reads on each of the first @cpus CPUs. */
struct cost peer_batch_cost(int cpus, unsigned int calls);

#endif
