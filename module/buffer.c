// SPDX-License-Identifier: GPL-2.0
/* Memory to be mapped. vmalloc_user() would not charge it to the caller's cgroup. */
#include <linux/sched.h>
#include <linux/vmalloc.h>

#include "buffer.h"
#include "compat.h"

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
