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

/* A register has not been put back whole. With nobody to @report to, the log is told. */
void pmcx_report_left(u32 msr, unsigned int cpu, enum pmcx_reason reason,
		      struct pmcx_refusal *report)
{
	char name[PMCX_REGISTER_NAME_MAX];

	if (report) {
		pmcx_refuse(report, reason, PMCX_NO_INDEX, msr);
		return;
	}
	pmcx_reg_name(msr, name);
	pr_notice_ratelimited("%s on CPU %u was not put back: %s\n", name, cpu,
			      reason == PMCX_REASON_CHANGED ? "something else has changed it" :
							      "the access faulted");
}

/*
 * Ends what @client has of @classes, a bit for each enum pmcx_lease. With a
 * @loss, that is its refusal from then on for each class whose lease it had.
 */
void pmcx_undo(struct pmcx_client *client, unsigned int classes, enum pmcx_reason loss,
	       struct pmcx_refusal *report)
{
	const unsigned int leases = classes & pmcx_leases_of(client);
	enum pmcx_lease id;

	lockdep_assert_held(&pmcx_write_mutex);
	pmcx_for_each_lease_id(id)
		if (leases & BIT(id) && loss)
			WRITE_ONCE(client->lost[id], loss);
	if (classes)
		pmcx_holds_end(client, classes, report);
	pmcx_for_each_lease_id(id)
		if (leases & BIT(id))
			pmcx_lease_end(id, report);
}

void pmcx_undo_close(struct pmcx_client *client)
{
	/* Without a write so far, and without a batch that could make one, it needs no lock. */
	if (client->read_only || (kref_read(&client->ref) == 1 && !READ_ONCE(client->writer)))
		return;
	pmcx_write_lock();
	client->closed = true;
	if (client->writer)
		pmcx_undo(client, PMCX_RELEASE_ALL, PMCX_REASON_REVOKED, NULL);
	pmcx_write_unlock();
}

/* Ends what @client, or with NULL any client, may no longer write. */
void pmcx_undo_withdrawn(const struct pmcx_client *client)
{
	struct pmcx_client *owner;
	enum pmcx_lease id;

	pmcx_write_lock();
	pmcx_for_each_lease_id(id) {
		owner = pmcx_lease_owner(id);
		if (owner && !pmcx_lease_allowed(id))
			pmcx_undo(owner, BIT(id), PMCX_REASON_REVOKED, NULL);
	}
	pmcx_holds_end_withdrawn(client);
	pmcx_write_unlock();
}

long pmcx_msr_release_ioctl(void *object, void *request)
{
	struct pmcx_client *client = object;
	struct pmcx_header *header = request;
	enum pmcx_lease id;

	if (!header->flags)
		return -EINVAL;
	pmcx_write_lock();
	if (client->writer)
		pmcx_undo(client, header->flags, PMCX_REASON_NONE, &header->refusal);
	pmcx_for_each_lease_id(id)
		if (header->flags & BIT(id))
			WRITE_ONCE(client->lost[id], PMCX_REASON_NONE);
	pmcx_write_unlock();
	return pmcx_reason_errno(header->refusal.reason);
}
