/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_STREAM_FILE_H
#define PMCX_STREAM_FILE_H

#include <linux/mutex.h>
#include <linux/poll.h>

#include "core/object.h"
#include "stream/ring.h"

struct pmcx_stream;

/**
 * struct pmcx_source - a kind of stream
 * @name: of its descriptors
 * @size: of its structure
 * @allowed: whether the client may still have the stream
 * @count: adds what the source knows to the totals
 * @poll: EPOLLHUP if there is nothing left to observe; may be NULL
 * @stop: ends all writing, for good. Also for a stream that is only half set up
 * @free: frees what the source has, once it has stopped
 *
 * All but @poll and @free are called with the stream's lock; @stop once.
 */
struct pmcx_source {
	const char *name;
	size_t size;
	bool (*allowed)(struct pmcx_stream *stream);
	void (*count)(struct pmcx_stream *stream, struct pmcx_stream_totals *totals);
	__poll_t (*poll)(struct pmcx_stream *stream, struct file *file, poll_table *table);
	void (*stop)(struct pmcx_stream *stream);
	void (*free)(struct pmcx_stream *stream);
};

/**
 * struct pmcx_stream - what samplers and watches have in common
 * @object: its client and quota
 * @source: its kind
 * @lock: guards @state, and serialises the calls of @source
 * @state: PMCX_STREAM_*; poll reads it without the lock
 * @waker: of all its rings
 * @buffer: the mapping
 * @layout: of the mapping; constant
 * @writers: one for each ring
 */
struct pmcx_stream {
	struct pmcx_object object;
	const struct pmcx_source *source;
	struct mutex lock;	/* see main.c for the order */
	u32 state;
	struct pmcx_waker waker;
	struct pmcx_buffer buffer;
	struct pmcx_stream_layout layout;
	struct pmcx_writer *writers;
};

void *pmcx_stream_create(const struct pmcx_source *source, struct pmcx_client *client,
			 struct pmcx_refusal *why);
u32 pmcx_default_ring_size(unsigned int nr_rings);
int pmcx_stream_add_rings(struct pmcx_stream *stream, const struct pmcx_ring_options *options,
			  unsigned int nr_rings, unsigned int nr_latest, struct pmcx_refusal *why);
int pmcx_stream_publish(struct pmcx_stream *stream, int err);

static inline struct pmcx_latest *pmcx_stream_latest(const struct pmcx_stream *stream)
{
	return stream->buffer.data + stream->layout.nr_rings * sizeof(struct pmcx_ring);
}

#endif
