/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef CLI_CLOCK_H
#define CLI_CLOCK_H

#include <stdint.h>

#define NSEC_PER_SEC	1000000000ULL

/* CLOCK_MONOTONIC, in nanoseconds. */
uint64_t cli_now(void);

/* The TSC's rate, which the kernel does not publish. Measuring it takes 5 ms. */
double cli_tsc_mhz(void);

#endif
