/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The subcommands that are built into pmcx, which loads no library but libc. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

int cmd_policy(int argc, char **argv);
int cmd_rdmsr(int argc, char **argv);
int cmd_run(int argc, char **argv);
int cmd_write(int argc, char **argv);
int cmd_wrmsr(int argc, char **argv);

#endif
