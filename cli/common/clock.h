/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef CLI_CLOCK_H
#define CLI_CLOCK_H

#include "now.h"

/* CLOCK_MONOTONIC, in nanoseconds. */
uint64_t cli_now(void);

static inline struct timespec cli_timespec(uint64_t ns)
{
	return (struct timespec){ .tv_sec = ns / NSEC_PER_SEC, .tv_nsec = ns % NSEC_PER_SEC };
}

/* The TSC's rate, which the kernel does not publish. Measuring it takes 5 ms. */
double cli_tsc_mhz(void);

#endif
