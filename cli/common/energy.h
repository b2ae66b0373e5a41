/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef CLI_ENERGY_H
#define CLI_ENERGY_H

#include <stdint.h>

/*
 * Finds the joules in one count of register @msr, or 0 if it counts no energy.
 * Fails as the library does.
 */
int cli_energy_unit(int dev, unsigned int cpu, uint32_t msr, double *joules);

#endif
