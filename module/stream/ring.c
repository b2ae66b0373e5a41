// SPDX-License-Identifier: GPL-2.0
/* The rare paths of writing to a ring: its end, losses and wake-ups. All are NMI-safe. */
#include <linux/poll.h>

#include "stream/ring.h"

/* Always left free, so that a stream can end with its losses, after padding. */
#define SPARE	((PMCX_NR_LOSSES + 1) * sizeof(struct pmcx_lost))

static void wake_readers(struct irq_work *work)
{
	wake_up_interruptible_poll(&container_of(work, struct pmcx_waker, work)->readers,
				   EPOLLIN | EPOLLRDNORM);
}

void pmcx_waker_init(struct pmcx_waker *waker)
{
	init_irq_work(&waker->work, wake_readers);
	init_waitqueue_head(&waker->readers);
}

void pmcx_waker_wake(struct pmcx_waker *waker)
{
	/* Pairs with stream_poll(): it sees the new head, or this sees it armed. */
	smp_mb();
	if (READ_ONCE(waker->armed)) {
		WRITE_ONCE(waker->armed, false);
		irq_work_queue(&waker->work);
	}
}

/* A tail that makes no sense makes the ring full. */
static u64 unread_bytes(const struct pmcx_writer *writer)
{
	/* Pairs with the reader's release: it has done with all before the tail. */
	const u64 tail = smp_load_acquire(&writer->ring->tail);

	return min_t(u64, READ_ONCE(writer->head) - tail, writer->size);
}

/* Finds @size bytes side by side, with @spare more free after them. */
static void *make_room(struct pmcx_writer *writer, u32 size, u32 spare)
{
	const u32 offset = writer->head & (writer->size - 1);
	const u32 padding = offset + size > writer->size ? writer->size - offset : 0;

	if (unread_bytes(writer) + padding + size + spare > writer->size)
		return NULL;
	if (!padding)
		return writer->data + offset;
	pmcx_ring_commit(writer, writer->data + offset, PMCX_RECORD_PADDING, padding, writer->cpu);
	return writer->data;
}

static bool report_losses(struct pmcx_writer *writer, u32 spare)
{
	struct pmcx_lost *lost;
	unsigned int cause;

	for (cause = 0; cause < PMCX_NR_LOSSES; cause++) {
		if (!writer->unreported[cause])
			continue;
		lost = make_room(writer, sizeof(*lost), spare);
		if (!lost)
			return false;
		*lost = (struct pmcx_lost){ .count = writer->unreported[cause], .cause = cause };
		WRITE_ONCE(writer->unreported[cause], 0);
		pmcx_ring_commit(writer, &lost->record, PMCX_RECORD_LOST, sizeof(*lost),
				 writer->cpu);
	}
	return true;
}

void *pmcx_ring_reserve_slow(struct pmcx_writer *writer, u32 size)
{
	u64 tail;
	void *room;

	/* Records of losses alone must not take the room that a reader makes. */
	room = report_losses(writer, SPARE + size) ? make_room(writer, size, SPARE) : NULL;
	if (!room)
		return NULL;

	/* The tail is in the reader's cache line, so the next records do without it. */
	tail = writer->head - unread_bytes(writer);
	writer->wake_at = tail + writer->wakeup;
	writer->clear = min(writer->wake_at, round_up(writer->head + 1, writer->size));
	return room;
}

void pmcx_ring_lose(struct pmcx_writer *writer, enum pmcx_loss cause, u64 count)
{
	WRITE_ONCE(writer->lost, writer->lost + count);
	WRITE_ONCE(writer->unreported[cause], writer->unreported[cause] + count);
	writer->clear = 0;
	if (cause == PMCX_LOST_RING_FULL)
		pmcx_waker_wake(writer->waker);
}

/* After the last record. */
void pmcx_ring_finish(struct pmcx_writer *writer)
{
	report_losses(writer, 0);
}

bool pmcx_ring_readable(const struct pmcx_writer *writer, bool ended)
{
	const u64 unread = unread_bytes(writer);

	/* Large records can fill a small ring short of its wake-up size. */
	if (ended || READ_ONCE(writer->unreported[PMCX_LOST_RING_FULL]))
		return unread;
	return unread >= writer->wakeup;
}
