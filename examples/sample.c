// SPDX-License-Identifier: LGPL-2.1-or-later
/* Takes a sample every 100,000 instructions. "branch-misses:u" works the same way. */
#include <err.h>
#include <pmcx.h>
#include <stdio.h>

int main(void)
{
	struct pmcx_stream *stream = pmcx_sample("instructions:u", 100000);
	const struct pmcx_sample *s;

	if (!stream)
		errx(1, "%s", pmcx_error());
	for (volatile int i = 0; i < 200000; i++)
		;
	pmcx_stream_stop(stream);
	while ((s = pmcx_stream_next_sample(stream)))
		printf("%llu ns TID %u CPU %u IP %#llx\n", s->time, s->tid, s->record.cpu, s->ip);
	pmcx_stream_close(stream);
}
