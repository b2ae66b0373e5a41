/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The subcommands that are built into pmcx. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

int cmd_bandwidth(int argc, char **argv) __attribute__((weak));
int cmd_doctor(int argc, char **argv) __attribute__((weak));
int cmd_encode(int argc, char **argv) __attribute__((weak));
int cmd_info(int argc, char **argv);
int cmd_list(int argc, char **argv) __attribute__((weak));
int cmd_policy(int argc, char **argv) __attribute__((weak));
int cmd_rdmsr(int argc, char **argv) __attribute__((weak));
int cmd_read(int argc, char **argv) __attribute__((weak));
int cmd_run(int argc, char **argv) __attribute__((weak));
int cmd_stat(int argc, char **argv) __attribute__((weak));
int cmd_watch(int argc, char **argv) __attribute__((weak));
int cmd_write(int argc, char **argv) __attribute__((weak));
int cmd_wrmsr(int argc, char **argv) __attribute__((weak));

#endif
