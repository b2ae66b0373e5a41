// SPDX-License-Identifier: LGPL-2.1-or-later
#include <errno.h>

#include "common/cli.h"
#include "common/text.h"

#define TEXT_SIZE_MAX	(1 << 20)
#define BYTE_ORDER_MARK	"\xef\xbb\xbf"

char *cli_text_read(const char *name, size_t *size)
{
	FILE *input = strcmp(name, "-") ? fopen(name, "re") : stdin;
	char *text = cli_allocated(malloc(TEXT_SIZE_MAX + 1));

	if (!input)
		cli_die("cannot open %s: %m", name);
	*size = fread(text, 1, TEXT_SIZE_MAX + 1, input);
	if (ferror(input))
		cli_die("cannot read %s: %m", name);
	if (input != stdin)
		fclose(input);
	return text;
}

int cli_text_check(const char **text, size_t *size)
{
	const size_t mark = strlen(BYTE_ORDER_MARK);

	if (*size > TEXT_SIZE_MAX)
		return pmcx_fail(-EFBIG, "past the limit of 1 MiB");
	if (memchr(*text, '\0', *size))
		return pmcx_fail(-EINVAL, "not text, or UTF-16; save it as UTF-8");
	if (*size >= mark && !memcmp(*text, BYTE_ORDER_MARK, mark)) {
		*text += mark;
		*size -= mark;
	}
	return 0;
}
