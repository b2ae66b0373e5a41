/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef CLI_CGROUP_H
#define CLI_CGROUP_H

/* Where cgroup v2 is mounted, until the next call. Fails as the library does. */
const char *cli_cgroup_mount(void);

#endif
