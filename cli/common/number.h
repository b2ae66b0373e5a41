/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef CLI_NUMBER_H
#define CLI_NUMBER_H

#include <stdint.h>

/*
 * A number as C writes it, which is how msr-tools and msr-safe take them: unlike
 * in pmcx's own syntax, a leading 0 makes it octal. Fails as the library does.
 */
int cli_c_number(const char *text, uint64_t max, uint64_t *value);

#endif
