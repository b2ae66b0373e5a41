/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Commands that run while registers are held. */
#ifndef CLI_JOB_H
#define CLI_JOB_H

#include <stdbool.h>

/* Whether this process is in a job of "pmcx run". */
bool cli_in_job(void);

/* A descriptor for writing: in a job the job's own, whose writes outlast this process. */
int cli_open_lasting(void);

/* Cuts "-- COMMAND" off the arguments. Returns COMMAND, or NULL without a "--". */
char **cli_take_command(int *argc, char **argv);

/* Undoes the writes of @dev. Returns @status, or a failure if a value did not last or stayed. */
int cli_release(int dev, unsigned int classes, int status);

#endif
