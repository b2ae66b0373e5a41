// SPDX-License-Identifier: GPL-2.0
/* The occasions on which holds and leases end, and the lock that guards them. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/cpu.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "client.h"
#include "hold.h"
#include "ioctl.h"
#include "lease.h"
#include "msr.h"
#include "undo.h"

#define for_each_lease_id(id)	for (id = PMCX_LEASE_PMU; id < PMCX_NR_LEASES; id++)

static DEFINE_MUTEX(pmcx_write_mutex);

/* For a hotplug callback, which has the hotplug lock already. */
void pmcx_write_lock_hotplug(void)
{
	enum pmcx_lease id;

	mutex_lock(&pmcx_write_mutex);
	/* Nothing tells of a mount of resctrl, so whoever comes next looks for one. */
	for_each_lease_id(id)
		if (pmcx_lease_yields(id))
			pmcx_undo(pmcx_lease_owner(id), BIT(id), PMCX_REASON_HELD_BY_RESCTRL, NULL);
}

void pmcx_write_unlock_hotplug(void)
{
	mutex_unlock(&pmcx_write_mutex);
}

void pmcx_write_lock(void)
{
	cpus_read_lock();
	pmcx_write_lock_hotplug();
}

void pmcx_write_unlock(void)
{
	pmcx_write_unlock_hotplug();
	cpus_read_unlock();
}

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
	for_each_lease_id(id)
		if (leases & BIT(id) && loss)
			WRITE_ONCE(client->lost[id], loss);
	if (classes)
		pmcx_holds_end(client, classes, report);
	for_each_lease_id(id)
		if (leases & BIT(id))
			pmcx_lease_end(id, report);
}

/* A client that holds something and last wrote as @pid, or with 0 as anyone. */
static struct pmcx_client *holder_of(pid_t pid)
{
	struct pmcx_client *owner;
	enum pmcx_lease id;

	for_each_lease_id(id) {
		owner = pmcx_lease_owner(id);
		if (owner && (!pid || pid_vnr(owner->writer) == pid))
			return owner;
	}
	return pmcx_holds_writer(pid);
}

/* Revokes all that @pid holds, or with 0 all that anyone does. */
void pmcx_undo_writer(pid_t pid)
{
	struct pmcx_client *client;

	while ((client = holder_of(pid)))
		pmcx_undo(client, PMCX_RELEASE_ALL, PMCX_REASON_REVOKED, NULL);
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
	for_each_lease_id(id) {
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
	for_each_lease_id(id)
		if (header->flags & BIT(id))
			WRITE_ONCE(client->lost[id], PMCX_REASON_NONE);
	pmcx_write_unlock();
	return pmcx_reason_errno(header->refusal.reason);
}

long pmcx_hold_revoke_ioctl(void *object, void *request)
{
	struct pmcx_hold_revoke *revoke = request;
	struct pmcx_refusal *why = &revoke->header.refusal;
	const bool all = revoke->header.flags & PMCX_REVOKE_ALL;
	int err;

	if (revoke->reserved || all != !revoke->pid)
		return -EINVAL;
	err = pmcx_client_require_admin(object, why);
	if (err)
		return err;

	pmcx_write_lock();
	if (all || holder_of(revoke->pid))
		pmcx_undo_writer(revoke->pid);
	else
		err = pmcx_refuse(why, PMCX_REASON_NO_PROCESS, PMCX_NO_INDEX, 0);
	pmcx_write_unlock();
	return err;
}

/* The caller may have the hotplug lock or not. */
pid_t pmcx_pmu_holder(void)
{
	const struct pmcx_client *owner;
	pid_t pid;

	mutex_lock(&pmcx_write_mutex);
	owner = pmcx_lease_owner(PMCX_LEASE_PMU);
	pid = owner ? pid_vnr(owner->writer) : 0;
	mutex_unlock(&pmcx_write_mutex);
	return pid;
}

static u32 list_holds(struct pmcx_hold *holds, u32 room)
{
	const struct pmcx_client *owner;
	enum pmcx_lease id;
	u32 nr = 0, used;

	pmcx_write_lock();
	for_each_lease_id(id) {
		owner = pmcx_lease_owner(id);
		if (owner && nr < room)
			holds[nr] = (struct pmcx_hold){ id, pid_vnr(owner->writer) };
		nr += !!owner;
	}
	used = min(nr, room);
	nr += pmcx_holds_list(holds + used, room - used);
	pmcx_write_unlock();
	return nr;
}

long pmcx_hold_list_ioctl(void *object, void *request)
{
	struct pmcx_hold_list *list = request;
	struct pmcx_hold *holds = NULL;
	u32 room = 0, nr;
	int err = 0;

	if (list->reserved)
		return -EINVAL;
	/* The copy is as large as there is need, however much room the caller claims. */
	for (;;) {
		nr = list_holds(holds, room);
		if (min(nr, list->nr_holds) <= room)
			break;
		room = min(nr, list->nr_holds);
		kvfree(holds);
		holds = kvmalloc_array(room, sizeof(*holds), GFP_KERNEL_ACCOUNT);
		if (!holds)
			return -ENOMEM;
	}
	if (room && copy_to_user(u64_to_user_ptr(list->holds), holds,
				 min(nr, room) * sizeof(*holds)))
		err = -EFAULT;
	list->nr_holds = nr;
	kvfree(holds);
	return err;
}
