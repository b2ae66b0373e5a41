/* SPDX-License-Identifier: GPL-2.0 */
/* perf as a neighbour of pmcx. */
#ifndef SELFTESTS_PERF_H
#define SELFTESTS_PERF_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Returns a descriptor that counts a generic event. */
static inline int perf_open_on_cpu(uint64_t config, int cpu, bool pinned)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .config = config, .pinned = pinned };

	return (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

/* A @pid of 0 is the calling thread. */
static inline int perf_open_on_task(const struct perf_event_attr *attr, pid_t pid)
{
	return (int)syscall(SYS_perf_event_open, attr, pid, -1, -1, 0);
}

#endif
