/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Running the COMMAND of a subcommand. */
#ifndef CLI_CHILD_H
#define CLI_CHILD_H

#include <poll.h>
#include <sys/types.h>

struct cli_child {
	pid_t pid;
	int gate;
	const char *name;
};

/*
 * Forks a child that waits just before exec, and goes away if the parent dies
 * first. @prepare, if any, runs in the child.
 */
void cli_child_fork(struct cli_child *child, char **argv, void (*prepare)(void *data),
		    void *data);

/*
 * Lets it exec, and exits with 126 or 127 as a shell does if it cannot. From here
 * on, a signal that would end the parent is passed to the child instead, and
 * a parent that exits first, or meets a closed pipe, sends it SIGTERM.
 */
void cli_child_start(struct cli_child *child);

/* Returns its exit status, or 128 plus its signal. */
int cli_child_wait(struct cli_child *child);

/*
 * Catches those signals with or without a child. A script's background job starts
 * with SIGINT ignored; from here on, kill -INT still ends it.
 */
void cli_catch_signals(void);

/* The last signal that was caught, or 0. */
int cli_child_interrupted(void);

/* ppoll(), which without a child also fails at once if a signal was caught before. */
int cli_poll(struct pollfd *fds, nfds_t count, const struct timespec *timeout);

#endif
