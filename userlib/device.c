// SPDX-License-Identifier: LGPL-2.1-or-later
/* Opening the device. */
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

const char *pmcx_version(void)
{
	return PMCX_VERSION;
}

int pmcx_info_sized(int dev, struct pmcx_info *info, size_t size)
{
	const int err = lib_check_size(size, LIB_SIZE_TO(struct pmcx_info, sets));

	if (err)
		return err;
	memset(info, 0, size);
	info->header.size = size;
	return lib_ioctl(dev, PMCX_INFO, &info->header);
}

int pmcx_job_fd(const char *number)
{
	struct pmcx_info info;
	char *end;
	const long fd = strtol(number ?: "", &end, 10);

	if (!number || !*number)
		return pmcx_fail(-ENOENT, "not in a job, since PMCX_FD is not set; see: pmcx run");
	if (*end || fd < 0 || fd > INT_MAX || pmcx_info((int)fd, &info))
		return pmcx_fail(-EBADF, "PMCX_FD is not a descriptor of " PMCX_DEVICE
				 "; unset it, or keep that descriptor open");
	return (int)fd;
}

int pmcx_child_open(int dev, unsigned int flags, const struct pmcx_cpus *cpus, uint32_t rights)
{
	struct pmcx_child_open request = {
		LIB_HEADER(request, flags),
		.cpus = lib_cpumask(cpus),
		.without = ~rights & (PMCX_RIGHT_KERNEL | PMCX_RIGHT_SYSTEM | PMCX_RIGHT_RAWIO),
	};
	const int fd = lib_ioctl(dev, PMCX_CHILD_OPEN, &request.header);

	return fd < 0 ? lib_context(fd, "cannot open a child of the descriptor") : fd;
}

int pmcx_open(int flags)
{
	const char *job = secure_getenv("PMCX_FD");
	const bool read_only = (flags & O_ACCMODE) == O_RDONLY;
	int fd;

	if (job && *job) {
		fd = pmcx_job_fd(job);
		return fd < 0 ? fd : pmcx_child_open(fd, read_only ? PMCX_CHILD_READ_ONLY : 0, NULL,
						     PMCX_ALL_RIGHTS);
	}

	fd = open(PMCX_DEVICE, flags | O_CLOEXEC);
	if (fd >= 0)
		return fd;
	if (errno == ENOENT || errno == ENODEV || errno == ENXIO)
		return pmcx_fail(-errno, "the module is not loaded; run: sudo modprobe pmcx");
	if (errno == EACCES)
		return pmcx_fail(-errno, "no permission to open " PMCX_DEVICE
				 "; run as root, or join the pmcx group");
	return pmcx_fail(-errno, "cannot open " PMCX_DEVICE ": %m");
}

int lib_copy_options(void *to, size_t size, const void *from)
{
	const size_t given = *(const size_t *)from;

	return lib_check_size(given, sizeof(given) + 1) ?: lib_copy_in(to, size, from, given);
}
