/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef CLI_JSON_H
#define CLI_JSON_H

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

/* Someone's text. If it is not UTF-8, its bytes from 0x80 on become \xNN. */
json_t *cli_json_text(const char *text);

/* "0x..." as a string, because JSON readers lose the low bits of large numbers. */
json_t *cli_json_hex(uint64_t value);

/* Prints @json on one line, and drops the reference. */
void cli_json_print(FILE *file, json_t *json);

#endif
