/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * What both libraries and the command use, and no library exports. The functions
 * that are not inline are libpmcx's, and so out of libpmcx-events' reach.
 */
#ifndef LIBPMCX_SHARED_H
#define LIBPMCX_SHARED_H

#include <fcntl.h>
#include <pmcx.h>
#include <string.h>
#include <unistd.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))

#define LIB_PMUS	"/sys/bus/event_source/devices"

/* The first line of a file in /sys or /proc. On failure it is empty, and errno is set. */
static inline bool lib_read_line(const char *path, char *line, size_t size)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC);
	const ssize_t length = fd < 0 ? -1 : read(fd, line, size - 1);

	if (fd >= 0)
		close(fd);
	line[length < 0 ? 0 : length] = '\0';
	*strchrnul(line, '\n') = '\0';
	return length >= 0;
}

/* The text of PMCX_FD, or NULL outside a job. */
const char *lib_job_variable(void);

/* In a job, its own descriptor, which is not to be closed. */
#define lib_job_fd() pmcx_job_fd(lib_job_variable())

/* @flags are PMCX_CHILD_*. */
int lib_open_child(int dev, unsigned int flags);

/* From a file that has a list like "0,2-5". A failure leaves @cpus as they are. */
int lib_cpus_from_file(struct pmcx_cpus *cpus, const char *path);

/* Leaves out the CPUs where @dev has given @msr up, unless that is all of them. */
void lib_drop_narrowed_cpus(int dev, uint32_t msr, struct pmcx_cpus *cpus);

/* A batch of all @ops for each of @cpus in turn. */
#define lib_batch_on pmcx_batch_open_cpus

#endif
