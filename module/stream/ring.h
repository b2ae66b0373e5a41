/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_STREAM_RING_H
#define PMCX_STREAM_RING_H

#include <linux/irq_work.h>
#include <linux/pmcx.h>
#include <linux/wait.h>

#define PMCX_NR_LOSSES	(PMCX_LOST_MISSED + 1)

/**
 * struct pmcx_waker - wakes the readers of some rings, from any context
 * @armed: a reader has polled since the last wake-up
 * @work: does it, since an NMI cannot
 * @readers: wait here
 */
struct pmcx_waker {
	bool armed;
	struct irq_work work;
	wait_queue_head_t readers;
};

/**
 * struct pmcx_writer - the kernel's side of a ring
 * @data: the records
 * @ring: in the mapping
 * @head: the true head; that in the mapping is only ever written
 * @clear: up to here there is room, no end of the ring, and nothing to report
 * @wake_at: the head that wakes the readers, by the tail that was last seen
 * @size: of @data, a power of two
 * @wakeup: so many unread bytes wake the readers
 * @cpu: for records of losses
 * @busy: for an owner whose contexts can nest
 * @written: samples or values
 * @lost: likewise
 * @unreported: the part of @lost that no record has yet, by cause
 * @waker: the stream's
 *
 * The owner sees to it that one context writes at a time; there is no lock. The
 * tail is all that is read from the mapping, and it only decides whether there
 * is room, so a reader that scribbles gets nothing worse than wrong records.
 */
struct pmcx_writer {
	void *data;
	struct pmcx_ring *ring;
	u64 head;
	u64 clear;
	u64 wake_at;
	u32 size;
	u32 wakeup;
	u32 cpu;
	bool busy;
	u64 written;
	u64 lost;
	u64 unreported[PMCX_NR_LOSSES];
	struct pmcx_waker *waker;
} ____cacheline_aligned;

void pmcx_waker_init(struct pmcx_waker *waker);
void pmcx_waker_wake(struct pmcx_waker *waker);

void *pmcx_ring_reserve_slow(struct pmcx_writer *writer, u32 size);
void pmcx_ring_lose(struct pmcx_writer *writer, enum pmcx_loss cause, u64 count);
void pmcx_ring_finish(struct pmcx_writer *writer);
bool pmcx_ring_readable(const struct pmcx_writer *writer, bool ended);

/* Returns room for a record of up to @size bytes, or NULL. */
static __always_inline void *pmcx_ring_reserve(struct pmcx_writer *writer, u32 size)
{
	const u64 head = writer->head;

	if (unlikely(head + size > writer->clear))
		return pmcx_ring_reserve_slow(writer, size);
	return writer->data + (head & (writer->size - 1));
}

/* Gives the reserved @record its header, and to the reader. */
static __always_inline void pmcx_ring_commit(struct pmcx_writer *writer,
					     struct pmcx_record *record,
					     enum pmcx_record_type type, u32 size, u32 cpu)
{
	const u64 head = writer->head + size;

	*record = (struct pmcx_record){ .type = type, .size = size, .cpu = cpu };
	WRITE_ONCE(writer->head, head);
	/* Pairs with the reader's acquire: the record is whole. */
	smp_store_release(&writer->ring->head, head);
	if (unlikely(head >= writer->wake_at))
		pmcx_waker_wake(writer->waker);
}

#endif
