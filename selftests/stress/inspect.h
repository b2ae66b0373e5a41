/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Looks for what must not reach user space: a kernel address, the poison of
 * slub_debug=P, and anything but 0 where nothing was meant to be written.
 */
#ifndef STRESS_INSPECT_H
#define STRESS_INSPECT_H

#include "caller.h"

/* Whether it fills in request.out. */
bool has_output(const struct request_type *type);

/* @sent is the argument as it went in, and the output was all 0 then. */
void inspect_reply(const struct request_type *type, const struct request *reply,
		   const uint64_t *sent, bool well_formed);

void inspect_mapping(enum kind kind, const struct mapping *mapping, bool may_see_kernel);

#endif
