/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_OBJECT_H
#define PMCX_OBJECT_H

#include <linux/fs.h>
#include <linux/gfp.h>
#include <linux/pmcx.h>

struct pmcx_client;

/* What a user without PMCX_RIGHT_SYSTEM or _RAWIO may hold only so much of. */
enum pmcx_resource {
	PMCX_QUOTA_OBJECTS,
	PMCX_QUOTA_COUNTERS,	/* perf kernel counters */
	PMCX_QUOTA_INHERITED,	/* their copies in new threads and children */
	PMCX_QUOTA_PAGES,	/* of rings and results */
	PMCX_QUOTA_TIMERS,
	PMCX_NR_QUOTAS
};

/* For as much memory as a caller asks for: what does not fit is an error, and kills nobody. */
#define PMCX_GFP_NO_OOM	(__GFP_RETRY_MAYFAIL | __GFP_NOWARN)
#define PMCX_GFP_LARGE	(GFP_KERNEL_ACCOUNT | PMCX_GFP_NO_OOM)

/* A timer counts once against its quota for each sample or read in this time. */
#define PMCX_TIMER_UNIT_NS	NSEC_PER_MSEC

/**
 * struct pmcx_object - the start of every counter set's file, batch and stream
 * @client: opened it, and lends it its rights
 * @recheck: stops the object for good if @client may no longer have it. Calls
 *	are serialised, come only while the object is installed, and may sleep
 * @node: among the installed objects, under pmcx_objects_lock
 * @usage: the user's, or NULL without a quota
 * @charged: to @usage
 */
struct pmcx_object {
	struct pmcx_client *client;
	void (*recheck)(struct pmcx_object *object);
	struct list_head node;
	struct pmcx_usage *usage;
	unsigned long charged[PMCX_NR_QUOTAS];
};

void *pmcx_object_alloc(size_t size, struct pmcx_client *client, struct pmcx_refusal *why);
int pmcx_object_charge(struct pmcx_object *object, enum pmcx_resource resource,
		       unsigned long amount, struct pmcx_refusal *why);
int pmcx_object_refuse(enum pmcx_resource resource, struct pmcx_refusal *why);

/* From any context, for an amount that the caller gives back itself. */
bool pmcx_object_take(struct pmcx_object *object, enum pmcx_resource resource,
		      unsigned long amount);
void pmcx_object_give(struct pmcx_object *object, enum pmcx_resource resource,
		      unsigned long amount);

int pmcx_object_install(struct pmcx_object *object, void (*recheck)(struct pmcx_object *),
			const char *name, const struct file_operations *fops, void *private);
void pmcx_object_show(struct seq_file *file, const struct pmcx_object *object);
void pmcx_object_withdraw(struct pmcx_object *object);
void pmcx_object_free(struct pmcx_object *object);
void pmcx_objects_recheck(const struct pmcx_client *client);

int pmcx_vma_prepare(struct vm_area_struct *vma, bool writable);

/* Zeroed pages that an object shares with its user. */
struct pmcx_buffer {
	void *data;
	size_t size;
};

int pmcx_buffer_alloc(struct pmcx_buffer *buffer, struct pmcx_object *object, size_t size,
		      struct pmcx_refusal *why);
void pmcx_buffer_free(struct pmcx_buffer *buffer);
int pmcx_buffer_mmap(const struct pmcx_buffer *buffer, struct vm_area_struct *vma, bool writable);

#endif
