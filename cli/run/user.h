/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Running a command as another user, who gets nothing of the caller's by accident. */
#ifndef CLI_USER_H
#define CLI_USER_H

#include <pwd.h>

/* By name or number. These all die if they fail. */
const struct passwd *cli_find_user(const char *name);
void cli_join_groups_of(const struct passwd *user);

/*
 * Takes the user's ID, and a new environment. @preserved, unless it is NULL, names
 * further variables to keep, with commas between them.
 */
void cli_become_user(const struct passwd *user, const char *preserved);

#endif
