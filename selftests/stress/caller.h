/* SPDX-License-Identifier: GPL-2.0 */
/* A process's descriptors, a few of each kind. Its threads may use them at once. */
#ifndef STRESS_CALLER_H
#define STRESS_CALLER_H

#include "request.h"

void caller_start(void);

/* -1 if that place is empty. Another thread may close the descriptor at any time. */
int caller_pick(enum kind kind);

/* Closes the descriptor whose place it takes. */
void caller_keep(enum kind kind, int fd);

/* The device is opened again. */
void caller_close_one(void);

void caller_fill(struct request *request, const struct request_type *type, pid_t process);

/* request_send(), which keeps any new descriptor and fails at a refusal without a reason. */
int caller_send(int fd, const struct request_type *type, struct request *request);

/* @layout is all 0 unless it is a stream's. */
struct mapping {
	char *start;
	size_t size;
	struct pmcx_stream_layout layout;
};

/* Maps a stream whole, and anything else's first page. */
bool mapping_make(struct mapping *mapping, int fd);
void mapping_drop(struct mapping *mapping);

/* Gives the room in a stream's rings back. */
void mapping_drain(const struct mapping *mapping);

#endif
