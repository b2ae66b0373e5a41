// SPDX-License-Identifier: GPL-2.0
/* A counter set's descriptor. */
#include <linux/module.h>

#include "core/request.h"
#include "counter/counter.h"
#include "counter/page.h"
#include "counter/set.h"

atomic_t pmcx_nr_sets;

/* The file's private data is the set itself, which saves each read a step. */
struct set_file {
	struct pmcx_object object;
	struct pmcx_set *set;
};

#define to_set_file(o)	container_of(o, struct set_file, object)

long pmcx_set_start_ioctl(struct pmcx_set *set)
{
	return pmcx_set_run(set, true);
}

long pmcx_set_stop_ioctl(struct pmcx_set *set)
{
	return pmcx_set_run(set, false);
}

long pmcx_set_pooled_ioctl(struct pmcx_set *set)
{
	return !!set->claim;
}

static void set_recheck(struct pmcx_object *object)
{
	struct pmcx_set *set = to_set_file(object)->set;

	if (pmcx_set_allowed(set))
		pmcx_set_confine(set);
	else
		pmcx_set_shut(set);
}

static void set_file_free(struct set_file *owner)
{
	if (owner->set)
		pmcx_set_destroy(owner->set);
	pmcx_object_free(&owner->object);
	atomic_dec(&pmcx_nr_sets);
}

static int set_release(struct inode *inode, struct file *file)
{
	const struct pmcx_set *set = file->private_data;

	pmcx_object_withdraw(set->object);
	set_file_free(to_set_file(set->object));
	return 0;
}

static int set_mmap(struct file *file, struct vm_area_struct *vma)
{
	const struct pmcx_set *set = file->private_data;

	if (!set->view || set->target.task != current || READ_ONCE(set->revoked))
		return -ENODEV;
	return pmcx_vma_prepare(vma, false) ?: pmcx_view_mmap(set->view, vma);
}

static __poll_t set_poll(struct file *file, poll_table *wait)
{
	return pmcx_set_poll(file->private_data, file, wait);
}

const struct file_operations pmcx_set_fops = {
	.owner		= THIS_MODULE,
	.release	= set_release,
	.mmap		= set_mmap,
	.poll		= set_poll,
	.unlocked_ioctl	= pmcx_ioctl,
	.compat_ioctl	= compat_ptr_ioctl,
};

static bool flags_fit_scope(u32 flags, u32 scope)
{
	if (flags & PMCX_SET_NO_POOL && (flags & PMCX_SET_POOL_ONLY || scope == PMCX_SCOPE_CGROUP))
		return false;
	return (!(flags & PMCX_SET_ON_EXEC) || scope == PMCX_SCOPE_PROCESS) &&
	       (!(flags & PMCX_SET_BY_PATH) || scope == PMCX_SCOPE_CGROUP) &&
	       (!(flags & PMCX_SET_USER_READ) || scope == PMCX_SCOPE_THREAD);
}

static int set_open(struct set_file *owner, const struct pmcx_set_open *request,
		    struct pmcx_refusal *why)
{
	struct pmcx_set *set = pmcx_set_create(&owner->object, request, why);

	if (IS_ERR(set))
		return PTR_ERR(set);
	owner->set = set;
	return pmcx_set_begin(set, request, why) ?:
	       pmcx_object_install(&owner->object, set_recheck, "[pmcx-set]", &pmcx_set_fops, set);
}

long pmcx_set_open_ioctl(struct pmcx_client *client, struct pmcx_set_open *request)
{
	struct pmcx_refusal *why = &request->header.refusal;
	struct set_file *owner;
	int ret;

	if (request->reserved || !request->nr_events ||
	    !flags_fit_scope(request->header.flags, request->scope))
		return -EINVAL;
	if (request->nr_events > PMCX_MAX_EVENTS)
		return pmcx_refuse(why, PMCX_REASON_LIMIT, PMCX_NO_INDEX, PMCX_MAX_EVENTS);

	owner = pmcx_object_alloc(sizeof(*owner), client, why);
	if (IS_ERR(owner))
		return PTR_ERR(owner);
	atomic_inc(&pmcx_nr_sets);
	ret = set_open(owner, request, why);
	if (ret < 0)
		set_file_free(owner);
	return ret;
}
