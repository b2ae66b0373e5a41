/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What every subcommand shares: messages, exit statuses and arguments. */
#ifndef CLI_H
#define CLI_H

#include <getopt.h>
#include <pmcx.h>
#include <stdio.h>
#include <stdlib.h>

#include "shared.h"

#define __printf(text, first)	__attribute__((format(printf, text, first)))
#define __noreturn		__attribute__((noreturn))

#define EXIT_USAGE	2

/* A subcommand's argv[0] is its name. A program of its own calls this from main(). */
int cli_run(const char *name, int (*command)(int argc, char **argv), int argc, char **argv);

/* Each prints "pmcx: " and a line, made safe for a terminal. */
void cli_warn(const char *format, ...) __printf(1, 2);
void cli_die(const char *format, ...) __printf(1, 2) __noreturn;
void cli_misuse(const char *format, ...) __printf(1, 2) __noreturn;

/* Each dies with pmcx_error() if a library call failed, or else returns its result. */
int cli_check(int result);
void *cli_check_ptr(void *result);

/* Dies if an allocation failed. */
void *cli_allocated(void *memory);

/* getopt_long(), which also answers -h and --help with @help, and rejects bad options. */
int cli_option(int argc, char **argv, const char *letters, const struct option *options,
	       const char *help);

/* Decimal, or hex after 0x; anything else is a misuse that names @what. */
uint64_t cli_number(const char *what, const char *text, uint64_t min, uint64_t max);
void cli_cpus(struct pmcx_cpus *cpus, const char *list);

/* Prints someone's text with its control characters as \xNN. Returns the bytes printed. */
int cli_print_text(FILE *file, const char *text);

/* Dies if anything could not be written. */
void cli_flush(FILE *file);

#endif
