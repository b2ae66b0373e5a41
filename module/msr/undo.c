// SPDX-License-Identifier: GPL-2.0
/* The occasions on which holds and leases end. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "client.h"
#include "hold.h"
#include "ioctl.h"
#include "lease.h"
#include "lock.h"
#include "msr.h"
#include "undo.h"

static void note_loss(struct pmcx_client *client, enum pmcx_lease class, u32 msr,
		      enum pmcx_reason loss)
{
	client->lost_msr[class] = msr;
	WRITE_ONCE(client->lost[class], loss);
}

/* @client's value is gone from @msr. Its next release of @class tells it of the first such loss. */
void pmcx_lose(struct pmcx_client *client, enum pmcx_lease class, u32 msr, enum pmcx_reason loss)
{
	if (!READ_ONCE(client->lost[class]))
		note_loss(client, class, msr, loss);
}

/* A register has not been put back whole. Its holder may be gone, so the log is told too. */
void pmcx_report_left(struct pmcx_client *client, enum pmcx_lease class, u32 msr, unsigned int cpu,
		      enum pmcx_reason reason)
{
	char name[PMCX_REGISTER_NAME_MAX];

	pmcx_lose(client, class, msr, reason);
	pmcx_reg_name(msr, name);
	pr_notice_ratelimited("%s on CPU %u was not put back: %s\n", name, cpu,
			      reason == PMCX_REASON_CHANGED ? "something else has changed it" :
							      "the access faulted");
}

/*
 * Ends what @client has of @classes, a bit for each enum pmcx_lease. With a
 * @loss, that is its refusal from then on for each class whose lease it had.
 */
void pmcx_undo(struct pmcx_client *client, unsigned int classes, enum pmcx_reason loss)
{
	const unsigned int leases = classes & pmcx_leases_of(client);
	enum pmcx_lease id;

	lockdep_assert_held(&pmcx_write_mutex);
	pmcx_for_each_lease_id(id)
		if (leases & BIT(id) && loss)
			note_loss(client, id, 0, loss);
	if (classes)
		pmcx_holds_end(client, classes, loss);
	pmcx_for_each_lease_id(id)
		if (leases & BIT(id))
			pmcx_lease_end(id);
}

/* Ends @classes at @client's own wish, and fails if a value of theirs did not last. */
int pmcx_release(struct pmcx_client *client, unsigned int classes, struct pmcx_refusal *why)
{
	enum pmcx_lease class;
	int err = 0;

	if (client->writer)
		pmcx_undo(client, classes, PMCX_REASON_NONE);
	for (class = PMCX_LEASE_NONE; class < PMCX_NR_LEASES; class++) {
		const enum pmcx_reason loss = READ_ONCE(client->lost[class]);

		if (!(classes & BIT(class)))
			continue;
		if (loss && !err)
			err = pmcx_refuse(why, loss, PMCX_NO_INDEX, client->lost_msr[class]);
		note_loss(client, class, 0, PMCX_REASON_NONE);
	}
	return err;
}

void pmcx_undo_close(struct pmcx_client *client)
{
	/* Without a write so far, and without a batch that could make one, it needs no lock. */
	if (client->read_only || (kref_read(&client->ref) == 1 && !READ_ONCE(client->writer)))
		return;
	pmcx_write_lock();
	client->closed = true;
	if (client->writer)
		pmcx_undo(client, PMCX_RELEASE_ALL, PMCX_REASON_REVOKED);
	pmcx_write_unlock();
}

/* Ends what the clients within @top may no longer write. */
void pmcx_undo_withdrawn(const struct pmcx_client *top)
{
	struct pmcx_client *owner;
	enum pmcx_lease id;

	pmcx_write_lock();
	pmcx_for_each_lease_id(id) {
		owner = pmcx_lease_owner(id);
		if (owner && !pmcx_lease_allowed(id))
			pmcx_undo(owner, BIT(id), PMCX_REASON_REVOKED);
	}
	pmcx_holds_end_withdrawn(top);
	pmcx_write_unlock();
}

long pmcx_msr_release_ioctl(void *object, void *request)
{
	struct pmcx_header *header = request;
	int err;

	if (!header->flags)
		return -EINVAL;
	pmcx_write_lock();
	err = pmcx_release(object, header->flags, &header->refusal);
	pmcx_write_unlock();
	return err;
}
