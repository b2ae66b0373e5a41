/* SPDX-License-Identifier: GPL-2.0 */
/* What a trial and its subject tell each other, over the subject's standard input. */
#ifndef DIFFERENTIAL_ORDERS_H
#define DIFFERENTIAL_ORDERS_H

#include <linux/pmcx.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum mode { USER, KERNEL, NR_MODES };

/* Each but the last has an answer, and so has the start of the subject. */
enum order_type {
	ORDER_WORK,		/* do so many steps, and then sleep */
	ORDER_KEEP_BUSY,	/* do steps from now until the next ORDER_WORK */
	ORDER_MOVE,		/* pin the working thread to that CPU */
	ORDER_MAP,		/* touch so many bytes, for an exit to free */
	ORDER_OPEN,		/* count the working thread, as a union open_order says */
	ORDER_VALUES,		/* pmcx_set_values() */
	ORDER_READ,		/* pmcx_set_read() */
	ORDER_HAND_OVER,	/* the working thread ends, and a new one gets its stack */
	ORDER_EXIT,
};

/* @mode is the one in which steps spend most of their instructions, and the one to count. */
struct order {
	enum order_type type;
	enum mode mode;
	uint64_t argument;
};

/* ORDER_OPEN's argument is these bits. @more_events and @in_pairs are as in struct trial. */
union open_order {
	struct {
		uint32_t flags;
		uint16_t more_events;
		bool in_pairs;
	};
	uint64_t bits;
};

/*
 * @error is empty unless the order failed. @mapped: ORDER_VALUES needs no system call.
 * @counts are of the judged event, and of the one after it. @uneven_ns is how much longer
 * the subject has run so far than its steps would have taken if nothing had held them up.
 */
struct answer {
	pid_t pid;
	pid_t tid;
	bool mapped;
	int64_t uneven_ns;
	struct pmcx_count counts[2];
	char error[256];
};

static inline const char *event_of(enum mode mode)
{
	return mode == USER ? "instructions:u" : "instructions:k";
}

#endif
