/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * What hotplug and suspend have done to the CPUs. Both stop the counters of a
 * lease for a while, and leave no trace in its registers.
 */
#ifndef _UAPI_LINUX_PMCX_UPTIME_H
#define _UAPI_LINUX_PMCX_UPTIME_H

#include <linux/pmcx/base.h>

/**
 * struct pmcx_cpu_uptime - one CPU, since the module was loaded
 * @time: how long it has been online
 * @hotplugs: grows when it comes or goes, other than for a suspend
 * @online: 1 or 0
 */
struct pmcx_cpu_uptime {
	__aligned_u64 time;
	__u32 hotplugs;
	__u32 online;
};

/**
 * struct pmcx_uptime - PMCX_UPTIME: all CPUs, at a moment when none comes or goes
 * @header: no flags
 * @cpus: pointer to an array of struct pmcx_cpu_uptime, by the CPU's number.
 *	A CPU that the descriptor may not use is all 0
 * @nr_cpus: the room in it; returns how many CPUs there can be, which may be more
 * @sleeps: returned; grows when the machine prepares to sleep, and when it has woken
 * @cpu_size: of an element of @cpus
 * @reserved: 0
 */
struct pmcx_uptime {
	struct pmcx_header header;
	__aligned_u64 cpus;
	__u32 nr_cpus;
	__u32 sleeps;
	__u32 cpu_size;
	__u32 reserved;
};

#define PMCX_UPTIME	PMCX_IO(0x08)

#endif
