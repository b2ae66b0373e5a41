// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a counter set, batch or stream: pmcx_object_alloc(), _charge() and
 * _install() when it is opened; _withdraw() and _free() when it is released.
 */
#include <linux/anon_inodes.h>
#include <linux/cred.h>
#include <linux/sched.h>
#include <linux/seq_file.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "core/client.h"
#include "core/compat.h"
#include "core/object.h"
#include "core/request.h"

/* What one user holds. pmcx_usage_lock guards @node, and changes in the number of objects. */
struct pmcx_usage {
	struct list_head node;
	kuid_t uid;
	atomic_long_t used[PMCX_NR_QUOTAS];
};

static const unsigned long pmcx_quotas[PMCX_NR_QUOTAS] = {
	[PMCX_QUOTA_OBJECTS]	= 1024,
	[PMCX_QUOTA_COUNTERS]	= 16384,
	[PMCX_QUOTA_INHERITED]	= 131072,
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

bool pmcx_object_take(struct pmcx_object *object, enum pmcx_resource resource,
		      unsigned long amount)
{
	atomic_long_t *used;
	long old;

	if (!object->usage)
		return true;
	used = &object->usage->used[resource];
	old = atomic_long_read(used);
	do {
		if (amount > pmcx_quotas[resource] - old)
			return false;
	} while (!atomic_long_try_cmpxchg(used, &old, old + amount));
	return true;
}

void pmcx_object_give(struct pmcx_object *object, enum pmcx_resource resource,
		      unsigned long amount)
{
	if (object->usage)
		atomic_long_sub(amount, &object->usage->used[resource]);
}

int pmcx_object_refuse(enum pmcx_resource resource, struct pmcx_refusal *why)
{
	return pmcx_refuse(why, PMCX_REASON_QUOTA, PMCX_NO_INDEX, pmcx_quotas[resource]);
}

/* The charge lasts as long as the object. */
int pmcx_object_charge(struct pmcx_object *object, enum pmcx_resource resource,
		       unsigned long amount, struct pmcx_refusal *why)
{
	if (!pmcx_object_take(object, resource, amount))
		return pmcx_object_refuse(resource, why);
	object->charged[resource] += amount;
	return 0;
}

static int join_usage(struct pmcx_object *object, struct pmcx_refusal *why)
{
	int err = -ENOMEM;

	mutex_lock(&pmcx_usage_lock);
	object->usage = usage_of(object->client->cred->uid);
	if (object->usage)
		err = pmcx_object_charge(object, PMCX_QUOTA_OBJECTS, 1, why);
	mutex_unlock(&pmcx_usage_lock);
	return err;
}

/* Returns a zeroed structure of @size that starts with a struct pmcx_object, or an ERR_PTR(). */
void *pmcx_object_alloc(size_t size, struct pmcx_client *client, struct pmcx_refusal *why)
{
	struct pmcx_object *object = kzalloc(size, GFP_KERNEL_ACCOUNT);
	int err = 0;

	if (!object)
		return ERR_PTR(-ENOMEM);
	object->client = client;
	if (!(pmcx_client_rights(client) & (PMCX_RIGHT_SYSTEM | PMCX_RIGHT_RAWIO)))
		err = join_usage(object, why);
	if (err) {
		kfree(object);
		return ERR_PTR(err);
	}
	pmcx_client_get(client);
	return object;
}

void pmcx_object_free(struct pmcx_object *object)
{
	struct pmcx_usage *usage = object->usage;
	unsigned int i;

	if (usage) {
		mutex_lock(&pmcx_usage_lock);
		for (i = 0; i < PMCX_NR_QUOTAS; i++)
			pmcx_object_give(object, i, object->charged[i]);
		if (!atomic_long_read(&usage->used[PMCX_QUOTA_OBJECTS])) {
			list_del(&usage->node);
			kfree(usage);
		}
		mutex_unlock(&pmcx_usage_lock);
	}
	pmcx_client_put(object->client);
	kfree(object);
}

/* Returns the object's descriptor. From then on another thread may close it. */
int pmcx_object_install(struct pmcx_object *object, void (*recheck)(struct pmcx_object *),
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

/* The start of an object's fdinfo. */
void pmcx_object_show(struct seq_file *file, const struct pmcx_object *object)
{
	seq_printf(file, "pmcx-client:\t%llu\n", object->client->id);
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
		if (pmcx_client_within(object->client, client))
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

int pmcx_buffer_alloc(struct pmcx_buffer *buffer, struct pmcx_object *object, size_t size,
		      struct pmcx_refusal *why)
{
	int err;

	buffer->size = PAGE_ALIGN(size);
	err = pmcx_object_charge(object, PMCX_QUOTA_PAGES, buffer->size >> PAGE_SHIFT, why);
	if (err)
		return err;
	buffer->data = __vmalloc(buffer->size, PMCX_GFP_MAPPABLE | PMCX_GFP_NO_OOM | __GFP_ZERO);
	return buffer->data ? 0 : -ENOMEM;
}

void pmcx_buffer_free(struct pmcx_buffer *buffer)
{
	vfree(buffer->data);
}

int pmcx_buffer_mmap(const struct pmcx_buffer *buffer, struct vm_area_struct *vma, bool writable)
{
	const size_t size = vma->vm_end - vma->vm_start;
	size_t at;
	int err;

	if (vma->vm_pgoff || size > buffer->size)
		return -EINVAL;
	err = pmcx_vma_prepare(vma, writable);
	for (at = 0; !err && at < size; at += PAGE_SIZE) {
		err = vm_insert_page(vma, vma->vm_start + at, vmalloc_to_page(buffer->data + at));
		cond_resched();
	}
	return err;
}
