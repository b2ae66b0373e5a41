// SPDX-License-Identifier: GPL-2.0
/* The program that is counted. It is linked statically, so that its start is short. */
#include <errno.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/machine.h"
#include "lib/sets.h"
#include "orders.h"
#include "stress/rates.h"

#define EVEN_BITS	0x5555555555555555ULL

static struct pmcx_set *set;
static unsigned int judged;
static int64_t nr_steps, step_ns;

/* The model is exact, so the steps that nothing holds up are those that take equally long. */
static void note_step(int64_t ns)
{
	static int64_t last_ns;

	if (ns == last_ns && (!step_ns || ns < step_ns))
		step_ns = ns;
	last_ns = ns;
	nr_steps++;
}

/* Some 50,000 instructions, with enough in the other mode to show if that is counted too. */
static void step(enum mode mode)
{
	static char bytes[2048];
	const uint64_t start = clock_ns(CLOCK_MONOTONIC);

	spin(mode == USER ? 25000 : 4000);
	syscall(SYS_getrandom, bytes, mode == USER ? sizeof(bytes) / 16 : sizeof(bytes), 0);
	/* The emulator runs one CPU at a time, and takes this as a cue to run the others. */
	__builtin_ia32_pause();
	note_step(clock_ns(CLOCK_MONOTONIC) - start);
}

static int open_events(enum mode mode, union open_order how)
{
	const unsigned int count = 1 + how.more_events;
	struct pmcx_event events[PMCX_MAX_EVENTS], event;
	uint64_t grouped = 0;

	if (how.in_pairs) {
		judged = BEFORE_PAIR;
		grouped = (EVEN_BITS << (judged + 1)) & ((1ULL << count) - 1);
	}
	pmcx_event_parse(event_of(mode), PMCX_RIGHT_KERNEL, &event, 1);
	events[judged] = event;
	for (unsigned int n = 0; n < how.more_events; n++)
		events[(judged + 1 + n) % count] =
			(struct pmcx_event){ PERF_TYPE_RAW, event.exclude, filler(n) };
	set = open_set(NULL, .events = events, .nr_events = count, .flags = how.flags,
		       .grouped = grouped);
	return set ? 0 : -errno;
}

static int read_values(struct answer *answer)
{
	static uint64_t values[PMCX_MAX_EVENTS];
	const int marks = pmcx_set_values(set, values);

	answer->mapped = pmcx_set_is_mapped(set);
	for (int i = 0; i < 2; i++)
		answer->counts[i] =
			(struct pmcx_count){ .value = values[judged + i], .status = marks };
	return marks < 0 ? marks : 0;
}

static int read_counts(struct answer *answer)
{
	static struct pmcx_count counts[PMCX_MAX_EVENTS];
	const int err = pmcx_set_read(set, counts);

	memcpy(answer->counts, counts + judged, sizeof(answer->counts));
	return err;
}

static int map(size_t size)
{
	const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
	void *memory = mmap(NULL, size, PROT_WRITE, flags, -1, 0);

	/* Fails where the kernel has no huge pages anyway. */
	madvise(memory, size, MADV_NOHUGEPAGE);
	return madvise(memory, size, MADV_POPULATE_WRITE) ? -errno : 0;
}

static int obey(const struct order *order, struct answer *answer)
{
	switch (order->type) {
	case ORDER_WORK:
		for (uint64_t left = order->argument; left; left--)
			step(order->mode);
		return 0;
	case ORDER_MOVE:
		return pin_to_cpu((int)order->argument) ? pmcx_fail(-errno, "cannot move: %m") : 0;
	case ORDER_MAP:
		return map(order->argument) ? pmcx_fail(-errno, "cannot map memory: %m") : 0;
	case ORDER_OPEN:
		return open_events(order->mode, (union open_order){ .bits = order->argument });
	case ORDER_VALUES:
		return read_values(answer);
	case ORDER_READ:
		return read_counts(answer);
	default:
		return 0;
	}
}

static void *serve(void *unused)
{
	const struct answer blank = { .pid = getpid(), .tid = gettid() };
	struct answer answer = blank;
	struct order order = {};
	bool busy = false;

	for (;;) {
		ssize_t length;

		answer.uneven_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - nr_steps * step_ns;
		send(STDIN_FILENO, &answer, sizeof(answer), 0);
		while ((length = recv(STDIN_FILENO, &order, sizeof(order),
				      busy ? MSG_DONTWAIT : 0)) < 0 && errno == EAGAIN)
			step(order.mode);
		if (length != sizeof(order) || order.type == ORDER_EXIT)
			_exit(length != sizeof(order));
		if (order.type == ORDER_HAND_OVER)
			return NULL;
		busy = order.type == ORDER_KEEP_BUSY || (busy && order.type != ORDER_WORK);
		answer = blank;
		if (obey(&order, &answer))
			snprintf(answer.error, sizeof(answer.error), "%s", pmcx_error());
	}
}

int main(void)
{
	pthread_t worker;

	while (!pthread_create(&worker, NULL, serve, NULL))
		pthread_join(worker, NULL);
	return EXIT_FAILURE;
}
