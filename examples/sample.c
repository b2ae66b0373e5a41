// SPDX-License-Identifier: LGPL-2.1-or-later
/* Takes a sample every 100,000 instructions. "branch-misses:u" works the same way. */
#include <err.h>
#include <errno.h>
#include <pmcx.h>
#include <stdio.h>

int main(void)
{
	struct pmcx_stream *stream = pmcx_sample("instructions:u", 100000);
	struct pmcx_stream_totals totals;
	const struct pmcx_sample *s;

	if (!stream)
		errx(1, "%s", pmcx_error());
	for (volatile int i = 0; i < 200000; i++)
		;
	if (pmcx_stream_stop(stream) < 0)
		errx(1, "%s", pmcx_error());

	while ((s = pmcx_stream_next_sample(stream)))
		printf("%llu ns TID %u CPU %u IP %#llx\n", s->time, s->tid, s->record.cpu, s->ip);
	if (errno || pmcx_stream_totals(stream, &totals) < 0)
		errx(1, "%s", pmcx_error());

	if (totals.lost || totals.throttled)
		warnx("%llu samples lost, throttled %llu times", totals.lost, totals.throttled);
	if (totals.count.status)
		warnx("the samples are not of the whole run: %s",
		      pmcx_mark_name(totals.count.status));
	pmcx_stream_close(stream);
	return 0;
}
