/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Commands that run while registers are held. */
#ifndef CLI_JOB_H
#define CLI_JOB_H

#include <stdbool.h>

/* Whether pmcx_open() gives the descriptor of a "pmcx run", which others share. */
bool cli_in_job(void);

/* Cuts "-- COMMAND" off the arguments. Returns COMMAND, or NULL without a "--". */
char **cli_take_command(int *argc, char **argv);

/* Undoes the writes of @dev. Returns @status, or a failure if some stayed. */
int cli_release(int dev, unsigned int classes, int status);

#endif
