// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a counter set, batch or stream: pmcx_object_init(), _charge() and
 * _publish() when it is opened; _withdraw() and _destroy() when it is released.
 */
#include <linux/anon_inodes.h>
#include <linux/cred.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "client.h"
#include "compat.h"
#include "ioctl.h"
#include "object.h"

/* What one user holds, under pmcx_usage_lock. */
struct pmcx_usage {
	struct list_head node;
	kuid_t uid;
	unsigned long used[PMCX_NR_QUOTAS];
};

static const unsigned long pmcx_quotas[PMCX_NR_QUOTAS] = {
	[PMCX_QUOTA_OBJECTS]	= 1024,
	[PMCX_QUOTA_COUNTERS]	= 16384,
	[PMCX_QUOTA_PAGES]	= SZ_256M / PAGE_SIZE,
	[PMCX_QUOTA_TIMERS]	= 1024,
};

static DEFINE_MUTEX(pmcx_usage_lock);
static LIST_HEAD(pmcx_usages);

static DEFINE_MUTEX(pmcx_objects_lock);
static LIST_HEAD(pmcx_objects);

static struct pmcx_usage *usage_of(kuid_t uid)
{
	struct pmcx_usage *usage;

	list_for_each_entry(usage, &pmcx_usages, node)
		if (uid_eq(usage->uid, uid))
			return usage;

	usage = kzalloc(sizeof(*usage), GFP_KERNEL_ACCOUNT);
	if (usage) {
		usage->uid = uid;
		list_add(&usage->node, &pmcx_usages);
	}
	return usage;
}

static int charge(struct pmcx_object *object, enum pmcx_resource resource,
		  unsigned long amount, struct pmcx_refusal *why)
{
	unsigned long *used = &object->usage->used[resource];

	if (amount > pmcx_quotas[resource] - *used)
		return pmcx_refuse(why, PMCX_REASON_QUOTA, PMCX_NO_INDEX, pmcx_quotas[resource]);
	*used += amount;
	object->charged[resource] += amount;
	return 0;
}

/* The charge lasts as long as the object. */
int pmcx_object_charge(struct pmcx_object *object, enum pmcx_resource resource,
		       unsigned long amount, struct pmcx_refusal *why)
{
	int err;

	if (!object->usage)
		return 0;
	mutex_lock(&pmcx_usage_lock);
	err = charge(object, resource, amount, why);
	mutex_unlock(&pmcx_usage_lock);
	return err;
}

int pmcx_object_init(struct pmcx_object *object, struct pmcx_client *client,
		     struct pmcx_refusal *why)
{
	int err = 0;

	*object = (struct pmcx_object){ .client = client };
	if (!(pmcx_client_rights(client) & (PMCX_RIGHT_SYSTEM | PMCX_RIGHT_RAWIO))) {
		mutex_lock(&pmcx_usage_lock);
		object->usage = usage_of(client->cred->uid);
		err = object->usage ? charge(object, PMCX_QUOTA_OBJECTS, 1, why) : -ENOMEM;
		mutex_unlock(&pmcx_usage_lock);
	}
	if (!err)
		pmcx_client_get(client);
	return err;
}

void pmcx_object_destroy(struct pmcx_object *object)
{
	struct pmcx_usage *usage = object->usage;
	unsigned int i;

	if (usage) {
		mutex_lock(&pmcx_usage_lock);
		for (i = 0; i < PMCX_NR_QUOTAS; i++)
			usage->used[i] -= object->charged[i];
		if (!usage->used[PMCX_QUOTA_OBJECTS]) {
			list_del(&usage->node);
			kfree(usage);
		}
		mutex_unlock(&pmcx_usage_lock);
	}
	pmcx_client_put(object->client);
}

/* Returns the object's descriptor. From then on another thread may close it. */
int pmcx_object_publish(struct pmcx_object *object, void (*recheck)(struct pmcx_object *),
			const char *name, const struct file_operations *fops, void *private)
{
	int fd;

	object->recheck = recheck;
	mutex_lock(&pmcx_objects_lock);
	list_add(&object->node, &pmcx_objects);
	/* The policy may have changed since the object was checked. */
	recheck(object);
	mutex_unlock(&pmcx_objects_lock);

	fd = anon_inode_getfd(name, fops, private, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		pmcx_object_withdraw(object);
	return fd;
}

void pmcx_object_withdraw(struct pmcx_object *object)
{
	mutex_lock(&pmcx_objects_lock);
	list_del(&object->node);
	mutex_unlock(&pmcx_objects_lock);
}

/* To be called once @client has lost rights; NULL stands for every client. */
void pmcx_objects_recheck(const struct pmcx_client *client)
{
	struct pmcx_object *object;

	mutex_lock(&pmcx_objects_lock);
	list_for_each_entry(object, &pmcx_objects, node) {
		if (!client || object->client == client)
			object->recheck(object);
		cond_resched();
	}
	mutex_unlock(&pmcx_objects_lock);
}

/* The rules for every object's mapping. */
int pmcx_vma_prepare(struct vm_area_struct *vma, bool writable)
{
	if (!(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	if (!writable) {
		if (vma->vm_flags & VM_WRITE)
			return -EACCES;
		vm_flags_clear(vma, VM_MAYWRITE);
	}
	vm_flags_set(vma, VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP | VM_IO);
	return 0;
}
