// SPDX-License-Identifier: GPL-2.0
/* Holds and leases as others see them: listing them, and taking them away. */
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "client.h"
#include "hold.h"
#include "holders.h"
#include "ioctl.h"
#include "lease.h"
#include "lock.h"
#include "msr.h"
#include "object.h"
#include "undo.h"

static bool is_running(struct pid *pid)
{
	const struct task_struct *task;
	bool running;

	rcu_read_lock();
	task = pid_task(pid, PIDTYPE_TGID);
	running = task && atomic_read(&task->signal->live);
	rcu_read_unlock();
	return running;
}

/* Its last writer, or once that has ended its opener, as for a job's descriptor. */
pid_t pmcx_holder_pid(const struct pmcx_client *client)
{
	return pid_vnr(!is_running(client->writer) && is_running(client->opener) ? client->opener :
										   client->writer);
}

/* Whether @pid last wrote through it, or opened it or an ancestor. 0 stands for anyone. */
bool pmcx_holder_is(const struct pmcx_client *client, pid_t pid)
{
	if (!pid || pid_vnr(client->writer) == pid)
		return true;
	while (client && pid_vnr(client->opener) != pid)
		client = client->parent;
	return client;
}

/* A client that goes by @pid and holds something. */
static struct pmcx_client *holder_of(pid_t pid)
{
	struct pmcx_client *owner;
	enum pmcx_lease id;

	pmcx_for_each_lease_id(id) {
		owner = pmcx_lease_owner(id);
		if (owner && pmcx_holder_is(owner, pid))
			return owner;
	}
	return pmcx_holds_holder(pid);
}

/* Revokes all that @pid holds, or with 0 all that anyone does. */
void pmcx_holders_revoke(pid_t pid)
{
	struct pmcx_client *client;

	while ((client = holder_of(pid)))
		pmcx_undo(client, PMCX_RELEASE_ALL, PMCX_REASON_REVOKED);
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
		pmcx_holders_revoke(revoke->pid);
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
	pid = owner ? pmcx_holder_pid(owner) : 0;
	mutex_unlock(&pmcx_write_mutex);
	return pid;
}

static u32 list_holds(struct pmcx_hold *holds, u32 room)
{
	const struct pmcx_client *owner;
	enum pmcx_lease id;
	u32 nr = 0, used;

	pmcx_write_lock();
	pmcx_for_each_lease_id(id) {
		owner = pmcx_lease_owner(id);
		if (owner && nr < room)
			holds[nr] = (struct pmcx_hold){ id, pmcx_holder_pid(owner) };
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
		holds = kvmalloc_array(room, sizeof(*holds), PMCX_GFP_LARGE);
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
