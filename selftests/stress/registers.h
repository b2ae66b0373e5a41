/* SPDX-License-Identifier: GPL-2.0 */
/* Every register that pmcx can write, as msr.ko sees it. All CPUs must be online. */
#ifndef STRESS_REGISTERS_H
#define STRESS_REGISTERS_H

#include <stdbool.h>
#include <stdint.h>

#define MOST_CPUS	8
#define MOST_REGISTERS	64

struct registers {
	uint64_t values[MOST_CPUS][MOST_REGISTERS];
};

/* Finds those that this machine has. It needs the module; the rest does not. */
void registers_find(void);

void registers_read(struct registers *now);

/* Fails if any has changed. A mount of resctrl may change the QoS class for good. */
void registers_compare(const struct registers *before, bool with_qos, const char *when);

#endif
