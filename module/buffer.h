/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMCX_BUFFER_H
#define PMCX_BUFFER_H

#include "object.h"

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
