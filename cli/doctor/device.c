// SPDX-License-Identifier: LGPL-2.1-or-later
/* Why the device does not open. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "doctor.h"

static bool is_listed(const struct group *group, const char *user)
{
	for (char **member = group->gr_mem; *member; member++)
		if (!strcmp(*member, user))
			return true;
	return false;
}

static void explain_permission(void)
{
	const struct passwd *user = getpwuid(geteuid());
	const struct group *group = getgrnam("pmcx");
	struct stat device = {};

	stat(PMCX_DEVICE, &device);
	if (!group || device.st_gid != group->gr_gid || (device.st_mode & 0060) != 0060) {
		finding("device", VERDICT_FAIL,
			"no permission: " PMCX_DEVICE " is not open to the group pmcx");
		next("sudo groupadd -fr pmcx && sudo chgrp pmcx %s && sudo chmod 660 %s",
		     PMCX_DEVICE, PMCX_DEVICE);
	} else if (group_member(group->gr_gid) || getegid() == group->gr_gid) {
		finding("device", VERDICT_FAIL, "no permission: a security module refuses");
		next("sudo journalctl -g 'denied.*pmcx'");
	} else if (user && is_listed(group, user->pw_name)) {
		finding("device", VERDICT_FAIL,
			"no permission: this session began before %s joined the group pmcx",
			user->pw_name);
		next("newgrp pmcx  # or log in again");
	} else {
		finding("device", VERDICT_FAIL, "no permission: not in the group pmcx");
		next("sudo usermod -aG pmcx %s  # then log in again",
		     user ? user->pw_name : "USER");
	}
}

static void explain(int err)
{
	if (err == -EACCES) {
		explain_permission();
	} else if (err == -ENOENT || err == -EPERM) {
		finding("device", VERDICT_FAIL, PMCX_DEVICE " is %s, as in a container",
			err == -ENOENT ? "missing" : "barred by the cgroup");
		next("docker run --device " PMCX_DEVICE " ...  # or the like");
	} else {
		finding("device", VERDICT_FAIL, "%s", pmcx_error());
	}
}

int check_device(struct pmcx_info *info)
{
	const int dev = cli_open(O_RDWR);
	const int err = dev < 0 ? dev : pmcx_info(dev, info);

	if (err) {
		explain(err);
		return -1;
	}
	if (info->abi < PMCX_ABI) {
		finding("module", VERDICT_FAIL, "the loaded module is older than this command");
		next(RELOAD_MODULE);
		return -1;
	}
	finding("device", VERDICT_OK, "open, with the rights: own%s%s%s",
		info->rights & PMCX_RIGHT_KERNEL ? " kernel" : "",
		info->rights & PMCX_RIGHT_SYSTEM ? " system" : "",
		info->rights & PMCX_RIGHT_RAWIO ? " rawio" : "");
	return dev;
}
