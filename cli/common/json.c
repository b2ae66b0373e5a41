// SPDX-License-Identifier: LGPL-2.1-or-later
#include <inttypes.h>
#include <string.h>

#include "common/cli.h"
#include "common/json.h"

json_t *cli_json_text(const char *text)
{
	json_t *json = json_string(text);
	char *escaped, *end;

	if (json)
		return json;

	escaped = cli_allocated(malloc(4 * strlen(text) + 1));
	for (end = escaped; *text; text++) {
		static const char digits[] = "0123456789abcdef";
		const unsigned char byte = *text;

		if (byte < 0x80) {
			*end++ = *text;
			continue;
		}
		*end++ = '\\';
		*end++ = 'x';
		*end++ = digits[byte >> 4];
		*end++ = digits[byte & 15];
	}
	json = json_stringn_nocheck(escaped, end - escaped);
	free(escaped);
	return cli_allocated(json);
}

json_t *cli_json_hex(uint64_t value)
{
	return cli_allocated(json_sprintf("0x%" PRIx64, value));
}

void cli_json_print(FILE *file, json_t *json)
{
	json_dumpf(cli_allocated(json), file, JSON_COMPACT | JSON_REAL_PRECISION(15));
	putc('\n', file);
	json_decref(json);
}
