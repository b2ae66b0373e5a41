/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Waiting while leased counters run. They have to be read before they wrap, and
 * set up on a CPU that comes online.
 */
#ifndef CLI_TEND_H
#define CLI_TEND_H

#include <poll.h>

/* To be called before the CPUs are listed. */
void cli_listen_for_cpus(void);

/* cli_poll(), which calls @tend and returns 0 if a CPU comes or goes, or after ten seconds. */
int cli_poll_tending(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
		     void (*tend)(void));

#endif
