/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Files that people write: policies, allowlists and those of cAdvisor. */
#ifndef CLI_TEXT_H
#define CLI_TEXT_H

#include <stddef.h>

/* Reads a file, or for "-" standard input, to just past the limit, or dies. For free(). */
char *cli_text_read(const char *name, size_t *size);

/* Moves past a byte order mark. Fails as the library does for what is too large, or no text. */
int cli_text_check(const char **text, size_t *size);

#endif
