/* SPDX-License-Identifier: GPL-2.0 */
/* The calling process and the machine around it. Errors are -errno. */
#ifndef SELFTESTS_MACHINE_H
#define SELFTESTS_MACHINE_H

#include <linux/capability.h>
#include <stdint.h>
#include <time.h>

#define TEST_UID	65534
#define TEST_GID	65534
#define CAP(name)	(1ULL << CAP_##name)
#define RESCTRL_DIR	"/sys/fs/resctrl"

/*
 * Become a plain user who may open the device, and keep only @caps, such as
 * CAP(PERFMON) | CAP(SYS_RAWIO). They survive exec. There is no way back.
 */
int become_user(uint64_t caps);

/* Returns a descriptor, for fexecve(), of a copy of @program that runs as the caller's user. */
int setuid_copy(const char *program);

int pin_to_cpu(int cpu);

/* From now on, no worker of the kernel's preempts this thread. */
int run_in_real_time(void);

/* Unmount resctrl in the rig, and wait until Linux has done with its monitoring groups. */
int leave_resctrl(void);

/* Write @text to a file of /proc or /sys. */
int write_text(const char *path, const char *text);

/* The number that such a file starts with. */
long read_number(const char *path);

/* The line of a file like "amd_l3/type", until the next call; NULL if there is none. */
const char *pmu_attribute(const char *name);

/* Tell the rig that kernel messages which match @regex (POSIX extended) are meant. */
int expect_kernel_log(const char *regex);

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

/* Retires exactly 2 * @rounds instructions, half of them branches; @rounds > 0. */
static inline __attribute__((always_inline)) void spin(unsigned long rounds)
{
	asm volatile("1: dec %0; jnz 1b" : "+r" (rounds) : : "cc", "memory");
}

#endif
