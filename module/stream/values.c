// SPDX-License-Identifier: GPL-2.0
/* The stream that carries the values of a watch, as records and as latest values. */
#include <linux/mm.h>
#include <linux/slab.h>

#include "core/power.h"
#include "core/refusal.h"
#include "msr/watch.h"
#include "stream/stream.h"

/**
 * struct value_stream - under the stream's lock, but for what the watch reports
 * @stream: its rings and latest values
 * @watch: NULL if that was refused
 * @power: updates @watch
 * @started: @power has been added
 * @interval: of @watch
 * @unsent: by read, the flags of values that did not fit in the ring
 */
struct value_stream {
	struct pmcx_stream stream;
	struct pmcx_watch *watch;
	struct pmcx_power_notifier power;
	bool started;
	u64 interval;
	u16 *unsent;
};

#define to_values(s)	container_of(s, struct value_stream, stream)

static void write_latest(struct pmcx_latest *latest, const struct pmcx_value *value)
{
	const u32 sequence = READ_ONCE(latest->sequence) | 1;

	WRITE_ONCE(latest->sequence, sequence);
	smp_wmb();	/* the reader sees it odd before any of the value */
	latest->value = *value;
	smp_store_release(&latest->sequence, sequence + 1);	/* and even after all of it */
}

static void write_record(struct pmcx_writer *writer, const struct pmcx_value *value, u16 *unsent)
{
	struct pmcx_value *record = pmcx_ring_reserve(writer, sizeof(*record));

	if (!record) {
		pmcx_ring_lose(writer, PMCX_LOST_RING_FULL, 1);
		*unsent |= value->flags;
		return;
	}
	*record = *value;
	record->flags |= *unsent;
	*unsent = 0;
	WRITE_ONCE(writer->written, writer->written + 1);
	pmcx_ring_commit(writer, &record->record, PMCX_RECORD_VALUE, sizeof(*record), writer->cpu);
}

static void take_value(void *context, const struct pmcx_value *value, u64 missed)
{
	struct value_stream *values = context;
	struct pmcx_writer *writer = values->stream.writer_of[value->record.cpu];

	write_latest(&values->stream.latest[value->index], value);
	if (!writer)
		return;
	if (missed)
		pmcx_ring_lose(writer, PMCX_LOST_MISSED, missed);
	write_record(writer, value, &values->unsent[value->index]);
}

static void values_power(struct pmcx_power_notifier *power, bool asleep)
{
	struct value_stream *values = container_of(power, struct value_stream, power);

	mutex_lock(&values->stream.lock);
	if (!values->stream.state)
		pmcx_watch_update(values->watch, asleep);
	mutex_unlock(&values->stream.lock);
}

static bool values_allowed(struct pmcx_stream *stream)
{
	return pmcx_watch_allowed(to_values(stream)->watch);
}

static void values_count(struct pmcx_stream *stream, struct pmcx_stream_totals *totals)
{
	pmcx_watch_marks(to_values(stream)->watch, &totals->count);
}

static void values_show(struct pmcx_stream *stream, struct seq_file *file)
{
	seq_printf(file, "pmcx-reads:\t%u\npmcx-interval:\t%llu\n", stream->layout.nr_latest,
		   to_values(stream)->interval);
}

static void values_stop(struct pmcx_stream *stream)
{
	struct value_stream *values = to_values(stream);

	if (values->started)
		pmcx_watch_stop(values->watch, stream->state & PMCX_STREAM_REVOKED);
}

static void values_free(struct pmcx_stream *stream)
{
	struct value_stream *values = to_values(stream);

	if (values->started)
		pmcx_power_unregister(&values->power);
	if (values->watch)
		pmcx_watch_destroy(values->watch);
	kvfree(values->unsent);
}

static const struct pmcx_source values_source = {
	.name		= "[pmcx-watch]",
	.size		= sizeof(struct value_stream),
	.allowed	= values_allowed,
	.count		= values_count,
	.show		= values_show,
	.stop		= values_stop,
	.free		= values_free,
};

static int set_up(struct value_stream *values, struct pmcx_watch_open *open)
{
	const bool rings = !(open->header.flags & PMCX_WATCH_LATEST_ONLY);
	struct pmcx_refusal *why = &open->header.refusal;
	struct pmcx_stream *stream = &values->stream;
	const struct cpumask *cpus;
	struct pmcx_watch *watch;
	int err;

	watch = pmcx_watch_create(&stream->object, open->batch, open->interval, take_value, values,
				  why);
	if (IS_ERR(watch))
		return PTR_ERR(watch);
	values->watch = watch;
	values->interval = open->interval;
	cpus = pmcx_watch_cpus(watch);

	open->rings.wakeup = open->rings.wakeup ?: 1;
	err = pmcx_stream_add_rings(stream, &open->rings, rings ? cpumask_weight(cpus) : 0,
				    pmcx_watch_nr_reads(watch), why);
	if (err)
		return err;
	if (rings)
		pmcx_stream_assign_rings(stream, cpus, false);
	values->unsent = kvcalloc(stream->layout.nr_latest, sizeof(*values->unsent),
				  PMCX_GFP_LARGE);
	if (!values->unsent)
		return -ENOMEM;

	values->started = true;
	pmcx_power_register(&values->power, values_power);
	return 0;
}

long pmcx_watch_open_ioctl(struct pmcx_client *client, struct pmcx_watch_open *open)
{
	struct pmcx_refusal *why = &open->header.refusal;
	struct value_stream *values;

	if (open->reserved || open->interval >= BIT_ULL(60))
		return -EINVAL;
	if (open->interval < PMCX_MIN_INTERVAL)
		return pmcx_refuse(why, PMCX_REASON_LIMIT, PMCX_NO_INDEX, PMCX_MIN_INTERVAL);

	values = pmcx_stream_create(&values_source, client, why);
	if (IS_ERR(values))
		return PTR_ERR(values);
	return pmcx_stream_install(&values->stream, set_up(values, open));
}
