// SPDX-License-Identifier: LGPL-2.1-or-later
/* Prints the power of CPU 0's package five times a second, for one second. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pmcx.h>
#include <stdio.h>
#include <string.h>

#define TICKS	5

/* Each vendor has its own register. */
static uint32_t package_energy(int dev)
{
	const struct pmcx_energy *energy;
	uint64_t value;

	for (unsigned int i = 0; (energy = pmcx_energy_at(i)); i++) {
		if (strcmp(energy->zone, "package") != 0)
			continue;
		if (!pmcx_msr_read(dev, 0, energy->msr, &value))
			return energy->msr;
		if (pmcx_last_refusal()->reason != PMCX_REASON_ABSENT)
			break;
	}
	errx(1, "%s", pmcx_error());
}

static struct pmcx_stream *watch(int dev, uint32_t msr)
{
	const struct pmcx_msr_op read = { .msr = msr, .cpu = 0 };
	struct pmcx_watch_options options = { .size = sizeof(options), .interval = 200000000 };
	struct pmcx_batch *batch = pmcx_batch_open(dev, &read, 1, 0);
	struct pmcx_stream *stream;

	if (!batch)
		errx(1, "%s", pmcx_error());
	options.batch = pmcx_batch_fd(batch);
	stream = pmcx_watch_open(dev, &options);
	if (!stream)
		errx(1, "%s", pmcx_error());
	pmcx_batch_close(batch);
	return stream;
}

static struct pmcx_value next_value(struct pmcx_stream *stream)
{
	const struct pmcx_value *value;

	while (!(value = pmcx_stream_next_value(stream)))
		if (errno || pmcx_stream_wait(stream, -1) < 0)
			errx(1, "%s", pmcx_error());
	return *value;
}

int main(void)
{
	const int dev = pmcx_open(O_RDONLY);
	struct pmcx_value last, now;
	struct pmcx_stream *stream;
	double joules;
	uint32_t msr;

	if (dev < 0)
		errx(1, "%s", pmcx_error());
	msr = package_energy(dev);
	if (pmcx_energy_unit(dev, 0, msr, &joules) < 0)
		errx(1, "%s", pmcx_error());
	stream = watch(dev, msr);

	/* The total goes on across the register's wraps, and across values that were lost. */
	for (last = next_value(stream); last.tick < TICKS; last = now) {
		now = next_value(stream);
		if (now.reason)
			printf("no value: %s\n", pmcx_reason_name(now.reason));
		else if (now.flags & PMCX_VALUE_GAP)
			printf("no value: the total has a gap\n");
		else
			printf("%.1f W\n", (double)(now.total - last.total) * joules * 1e9 /
					   (double)(now.time - last.time));
	}
	pmcx_stream_close(stream);
	return 0;
}
