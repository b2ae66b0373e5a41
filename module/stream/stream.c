// SPDX-License-Identifier: GPL-2.0
/*
 * A stream's descriptor and mapping. A source opens one with pmcx_stream_create(),
 * _add_rings(), _assign_rings() and _install().
 */
#include <linux/log2.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "core/compat.h"
#include "core/request.h"
#include "stream/stream.h"

/* 256 KiB, or on a large machine a share of 32 MiB. */
u32 pmcx_default_ring_size(unsigned int nr_rings)
{
	return rounddown_pow_of_two(clamp_t(u32, SZ_32M / (nr_rings ?: 1), SZ_16K, SZ_256K));
}

/* Returns the source's structure, which starts with a struct pmcx_stream, or an ERR_PTR(). */
void *pmcx_stream_create(const struct pmcx_source *source, struct pmcx_client *client,
			 struct pmcx_refusal *why)
{
	struct pmcx_stream *stream = pmcx_object_alloc(source->size, client, why);

	if (!IS_ERR(stream)) {
		stream->source = source;
		mutex_init(&stream->lock);
		pmcx_waker_init(&stream->waker);
	}
	return stream;
}

int pmcx_stream_add_rings(struct pmcx_stream *stream, const struct pmcx_ring_options *options,
			  unsigned int nr_rings, unsigned int nr_latest, struct pmcx_refusal *why)
{
	const size_t offset = PAGE_ALIGN(nr_rings * sizeof(struct pmcx_ring) +
					 nr_latest * sizeof(struct pmcx_latest));
	size_t size, i;
	int err;

	if (options->size > PMCX_MAX_RING_SIZE)
		return pmcx_refuse(why, PMCX_REASON_LIMIT, PMCX_NO_INDEX, PMCX_MAX_RING_SIZE);
	size = roundup_pow_of_two(PAGE_ALIGN(options->size ?: pmcx_default_ring_size(nr_rings)));

	err = pmcx_buffer_alloc(&stream->buffer, &stream->object, offset + nr_rings * size, why);
	if (err)
		return err;
	stream->writers = kvcalloc(nr_rings, sizeof(*stream->writers), GFP_KERNEL_ACCOUNT);
	stream->writer_of = kvcalloc(nr_cpu_ids, sizeof(*stream->writer_of), GFP_KERNEL_ACCOUNT);
	if (!stream->writers || !stream->writer_of)
		return -ENOMEM;
	stream->latest = stream->buffer.data + nr_rings * sizeof(struct pmcx_ring);

	for (i = 0; i < nr_rings; i++)
		stream->writers[i] = (struct pmcx_writer){
			.data = stream->buffer.data + offset + i * size,
			.ring = (struct pmcx_ring *)stream->buffer.data + i,
			.size = size,
			.wakeup = min_not_zero(options->wakeup, (u32)size / 2),
			.cpu = PMCX_NO_CPU,
			.waker = &stream->waker,
		};
	stream->layout = (struct pmcx_stream_layout){
		.version = PMCX_STREAM_VERSION,
		.nr_rings = nr_rings,
		.ring_size = size,
		.nr_latest = nr_latest,
		.data_offset = offset,
		.map_size = stream->buffer.size,
		.ring_stride = sizeof(struct pmcx_ring),
		.latest_stride = sizeof(struct pmcx_latest),
	};
	return 0;
}

/* Gives each of @cpus the next ring, or if it is @shared the first. */
void pmcx_stream_assign_rings(struct pmcx_stream *stream, const struct cpumask *cpus, bool shared)
{
	unsigned int cpu, i = 0;

	for_each_cpu(cpu, cpus) {
		stream->writer_of[cpu] = &stream->writers[shared ? 0 : i++];
		stream->writer_of[cpu]->cpu = shared ? PMCX_NO_CPU : cpu;
	}
}

static void stream_stop(struct pmcx_stream *stream, u32 state)
{
	unsigned int i;

	lockdep_assert_held(&stream->lock);
	if (stream->state)
		return;

	WRITE_ONCE(stream->state, PMCX_STREAM_STOPPED | state);
	stream->source->stop(stream);
	for (i = 0; i < stream->layout.nr_rings; i++)
		pmcx_ring_finish(&stream->writers[i]);
	wake_up_interruptible_all(&stream->waker.readers);
}

long pmcx_stream_stop_ioctl(struct pmcx_stream *stream)
{
	mutex_lock(&stream->lock);
	stream_stop(stream, 0);
	mutex_unlock(&stream->lock);
	return stream->state & PMCX_STREAM_REVOKED ? pmcx_reason_errno(PMCX_REASON_REVOKED) : 0;
}

static void stream_recheck(struct pmcx_object *object)
{
	struct pmcx_stream *stream = container_of(object, struct pmcx_stream, object);

	mutex_lock(&stream->lock);
	if (!stream->state && !stream->source->allowed(stream))
		stream_stop(stream, PMCX_STREAM_REVOKED);
	mutex_unlock(&stream->lock);
}

static void stream_destroy(struct pmcx_stream *stream)
{
	pmcx_stream_stop_ioctl(stream);
	irq_work_sync(&stream->waker.work);
	stream->source->free(stream);
	kvfree(stream->writer_of);
	kvfree(stream->writers);
	pmcx_buffer_free(&stream->buffer);
	pmcx_object_free(&stream->object);
}

/* Returns the descriptor, unless the source failed with @err. A failure frees the stream. */
int pmcx_stream_install(struct pmcx_stream *stream, int err)
{
	const int fd = err ?: pmcx_object_install(&stream->object, stream_recheck,
						  stream->source->name, &pmcx_stream_fops, stream);

	if (fd < 0)
		stream_destroy(stream);
	return fd;
}

long pmcx_stream_layout_ioctl(struct pmcx_stream *stream, struct pmcx_stream_layout *layout)
{
	const struct pmcx_header header = layout->header;

	*layout = stream->layout;
	layout->header = header;
	return 0;
}

static void sum_rings(const struct pmcx_stream *stream, struct pmcx_stream_totals *totals)
{
	unsigned int i;

	for (i = 0; i < stream->layout.nr_rings; i++) {
		totals->written += READ_ONCE(stream->writers[i].written);
		totals->lost += READ_ONCE(stream->writers[i].lost);
	}
}

long pmcx_stream_totals_ioctl(struct pmcx_stream *stream, struct pmcx_stream_totals *totals)
{
	*totals = (struct pmcx_stream_totals){ .header = totals->header };
	mutex_lock(&stream->lock);
	sum_rings(stream, totals);
	stream->source->count(stream, totals);
	memcpy(totals->short_count, &totals->count, sizeof(totals->short_count));
	totals->state = stream->state;
	mutex_unlock(&stream->lock);
	return 0;
}

static __poll_t stream_poll(struct file *file, poll_table *table)
{
	struct pmcx_stream *stream = file->private_data;
	__poll_t events = 0;
	unsigned int i;

	poll_wait(file, &stream->waker.readers, table);
	/* Pairs with pmcx_waker_wake(). */
	smp_store_mb(stream->waker.armed, true);

	if (stream->source->poll)
		events = stream->source->poll(stream, file, table);
	if (READ_ONCE(stream->state))
		events = EPOLLHUP;
	for (i = 0; i < stream->layout.nr_rings; i++)
		if (pmcx_ring_readable(&stream->writers[i], events))
			return events | EPOLLIN | EPOLLRDNORM;
	return events;
}

static int stream_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct pmcx_stream *stream = file->private_data;

	return pmcx_buffer_mmap(&stream->buffer, vma, true);
}

static void stream_show_fdinfo(struct seq_file *info, struct file *file)
{
	struct pmcx_stream *stream = file->private_data;
	const u32 state = READ_ONCE(stream->state);
	struct pmcx_stream_totals totals = {};

	sum_rings(stream, &totals);
	pmcx_object_show(info, &stream->object);
	seq_printf(info, "pmcx-state:\t%s\n",
		   state & PMCX_STREAM_REVOKED ? "revoked" : state ? "stopped" : "running");
	stream->source->show(stream, info);
	seq_printf(info, "pmcx-rings:\t%u\npmcx-ring-size:\t%u\n", stream->layout.nr_rings,
		   stream->layout.ring_size);
	seq_printf(info, "pmcx-written:\t%llu\npmcx-lost:\t%llu\n", totals.written, totals.lost);
}

static int stream_release(struct inode *inode, struct file *file)
{
	struct pmcx_stream *stream = file->private_data;

	pmcx_object_withdraw(&stream->object);
	stream_destroy(stream);
	return 0;
}

const struct file_operations pmcx_stream_fops = {
	.owner		= THIS_MODULE,
	.release	= stream_release,
	.poll		= stream_poll,
	.mmap		= stream_mmap,
	.show_fdinfo	= stream_show_fdinfo,
	.unlocked_ioctl	= pmcx_ioctl,
	.compat_ioctl	= compat_ptr_ioctl,
};
