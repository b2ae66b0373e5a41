// SPDX-License-Identifier: LGPL-2.1-or-later
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

#include "common/cli.h"
#include "common/number.h"

int cli_c_number(const char *text, uint64_t max, uint64_t *value)
{
	char *end;

	errno = 0;
	*value = strtoull(text, &end, 0);
	if (!isdigit((unsigned char)text[0]) || *end)
		return pmcx_fail(-EINVAL, "'%.64s' is not a number; hex starts with 0x", text);
	if (errno || *value > max)
		return pmcx_fail(-ERANGE, "%.64s is above %#" PRIx64, text, max);
	return 0;
}
