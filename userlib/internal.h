/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Shared inside libpmcx. Only names that start with pmcx_ are exported. */
#ifndef LIBPMCX_INTERNAL_H
#define LIBPMCX_INTERNAL_H

#include <errno.h>
#include <pmcx.h>
#include <sys/syscall.h>

#include "shared.h"

/* Starts a request: struct pmcx_info info = { LIB_HEADER(info, 0) }. */
#define LIB_HEADER(request, bits)	.header = { .size = sizeof(request), .flags = (bits) }

/* Records a failed request, whose @header may be NULL, and returns @err. */
int lib_refused(int err, const struct pmcx_header *header) __attribute__((cold));

/* Puts "context: " before the last failure's message, and returns @err. */
int lib_context(int err, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Returns what the ioctl does, or a negative errno. */
static inline int lib_ioctl(int fd, unsigned int cmd, struct pmcx_header *header)
{
	long ret;

	/* libc's variadic wrapper would add a twentieth to the cheapest requests. */
#ifdef __x86_64__
	__asm__ __volatile__("syscall" : "=a" (ret)
			     : "0" ((long)SYS_ioctl), "D" (fd), "S" (cmd), "d" (header)
			     : "rcx", "r11", "memory");
#else
	__asm__ __volatile__("int $0x80" : "=a" (ret)
			     : "0" (SYS_ioctl), "b" (fd), "c" (cmd), "d" (header) : "memory");
#endif
	return ret < 0 ? lib_refused((int)ret, header) : (int)ret;
}

/* For a call that returns a pointer. */
static inline void *lib_null(int err)
{
	errno = -err;
	return NULL;
}

/* Copies a caller's options, which start with a size_t size, into ours. */
int lib_copy_options(void *to, size_t size, const void *from);

struct pmcx_cpumask lib_cpumask(const struct pmcx_cpus *cpus);

#endif
