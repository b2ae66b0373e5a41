// SPDX-License-Identifier: GPL-2.0
/* The rare paths of writing to a ring: its end, losses and wake-ups. All are NMI-safe. */
#include <linux/poll.h>

#include "ring.h"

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

void pmcx_waker_kick(struct pmcx_waker *waker)
{
	/* Pairs with stream_poll(): it sees the new head, or this sees it armed. */
	smp_mb();
	if (READ_ONCE(waker->armed)) {
		WRITE_ONCE(waker->armed, false);
		irq_work_queue(&waker->work);
	}
}

/* Finds @size bytes side by side, with @spare more free after them. */
static void *make_room(struct pmcx_writer *writer, u32 size, u32 spare)
{
	const u32 offset = writer->head & (writer->size - 1);
	const u32 padding = offset + size > writer->size ? writer->size - offset : 0;
	const u64 used = pmcx_ring_unread(writer) + padding + size;

	if (size + spare > writer->size || used > writer->size - spare)
		return NULL;
	writer->used = used;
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
	/* Records of losses alone must not take the room that a reader makes. */
	if (!report_losses(writer, PMCX_RING_SPARE + size))
		return NULL;
	return make_room(writer, size, PMCX_RING_SPARE);
}

void pmcx_ring_lose(struct pmcx_writer *writer, enum pmcx_loss cause, u64 count)
{
	WRITE_ONCE(writer->lost, writer->lost + count);
	WRITE_ONCE(writer->unreported[cause], writer->unreported[cause] + count);
	if (cause == PMCX_LOST_RING_FULL)
		pmcx_waker_kick(writer->waker);
}

/* After the last record. */
void pmcx_ring_finish(struct pmcx_writer *writer)
{
	report_losses(writer, 0);
}

bool pmcx_ring_readable(const struct pmcx_writer *writer, bool ended)
{
	const u64 unread = pmcx_ring_unread(writer);

	/* Large records can fill a small ring short of its wake-up size. */
	if (ended || READ_ONCE(writer->unreported[PMCX_LOST_RING_FULL]))
		return unread;
	return unread >= writer->wakeup;
}
