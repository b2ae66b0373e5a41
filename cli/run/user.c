// SPDX-License-Identifier: LGPL-2.1-or-later
#include <grp.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/cli.h"
#include "run/user.h"

/* With LC_*, what a command needs to be found and to print well. */
#define ALWAYS_KEPT	"PATH,TERM,COLORTERM,TZ,LANG,LANGUAGE"

const struct passwd *cli_find_user(const char *name)
{
	const struct passwd *user = getpwnam(name);
	uint64_t uid;

	if (!user && !pmcx_number_parse(name, &uid) && uid < UINT32_MAX)
		user = getpwuid(uid);
	if (!user)
		cli_die("no user '%s' on this machine", name);
	return user;
}

void cli_join_groups_of(const struct passwd *user)
{
	if (initgroups(user->pw_name, user->pw_gid) || setgid(user->pw_gid))
		cli_die("cannot become %s: %m; run as root", user->pw_name);
}

/* @variable is NAME=VALUE. */
static bool is_among(const char *variable, const char *names)
{
	const size_t length = strcspn(variable, "=");

	while (names && *names) {
		const size_t size = strcspn(names, ",");

		if (size == length && !strncmp(names, variable, length))
			return true;
		names += size + (names[size] == ',');
	}
	return false;
}

static bool reset_environment(const struct passwd *user, const char *preserved)
{
	char **old = environ;

	environ = NULL;
	if (setenv("HOME", user->pw_dir, 1) || setenv("USER", user->pw_name, 1) ||
	    setenv("LOGNAME", user->pw_name, 1) ||
	    setenv("SHELL", *user->pw_shell ? user->pw_shell : "/bin/sh", 1))
		return false;
	for (; old && *old; old++)
		if ((!strncmp(*old, "LC_", 3) || is_among(*old, ALWAYS_KEPT) ||
		     is_among(*old, preserved)) && putenv(*old))
			return false;
	return true;
}

void cli_become_user(const struct passwd *user, const char *preserved)
{
	umask(umask(0) | 0022);
	if (setuid(user->pw_uid) || !reset_environment(user, preserved))
		cli_die("cannot become %s: %m", user->pw_name);
}
