// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Who asked for an access. The kernel reaches another CPU's register by having that CPU
 * run a function, in an interrupt or in its idle task, and the event names what ran there.
 */
#include "common/cli.h"
#include "trace.h"

/* @address is that of the kernel's call_single_data, and 0 stands for no call. */
struct call {
	uint64_t address;
	int pid;
};

static struct call *queued;
static size_t nr_queued, room;

/* By CPU. Calls run with interrupts off, so they do not nest. */
static struct call running[PMCX_MAX_CPUS];

static int dequeue(uint64_t address)
{
	for (size_t i = 0; i < nr_queued; i++) {
		const int pid = queued[i].pid;

		if (queued[i].address == address) {
			queued[i] = queued[--nr_queued];
			return pid;
		}
	}
	return NO_PID;
}

bool follow_calls(struct access *access)
{
	struct call *here = &running[access->ring];

	switch (access->kind) {
	case CALL_QUEUED:
		dequeue(access->value);
		queued = cli_grow(queued, nr_queued, &room, sizeof(*queued));
		queued[nr_queued++] = (struct call){ access->value, access->pid };
		return false;
	case CALL_BEGUN:
		*here = (struct call){ access->value, dequeue(access->value) };
		return false;
	case CALL_ENDED:
		here->address = 0;
		return false;
	case ACCESS_LOST:
		here->address = 0;
		nr_queued = 0;
		return true;
	default:
		if (here->address && !access->by_pmcx && !access->in_nmi)
			access->pid = here->pid;
		return true;
	}
}
