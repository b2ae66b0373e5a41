// SPDX-License-Identifier: LGPL-2.1-or-later
#include <errno.h>
#include <mntent.h>
#include <string.h>

#include "common/cgroup.h"
#include "common/cli.h"

const char *cli_cgroup_mount(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *mount = NULL;

	while (mounts && (mount = getmntent(mounts)) && strcmp(mount->mnt_type, "cgroup2") != 0)
		;
	if (mounts)
		endmntent(mounts);
	if (mount)
		return mount->mnt_dir;
	errno = -pmcx_fail(-ENOENT, "cgroup v2 is not mounted, and cgroup v1 is not supported");
	return NULL;
}
