/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef LIBPMCX_NOW_H
#define LIBPMCX_NOW_H

#include <stdint.h>
#include <time.h>

#define NSEC_PER_SEC	1000000000ULL

/* CLOCK_MONOTONIC, in nanoseconds. */
static inline uint64_t lib_now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

#endif
