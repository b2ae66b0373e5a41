// SPDX-License-Identifier: GPL-2.0
/* A process whose threads use the same descriptors at once, in every way. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "caller.h"
#include "lib/machine.h"
#include "races.h"

static __thread struct request buffer;
static __thread struct mapping mapping;

static void request(void)
{
	const struct request_type *type = request_type_pick(stage->topics);

	caller_fill(&buffer, type, stage->users[below(NR_USERS)]);
	if (caller_send(caller_pick(type->on), type, &buffer) >= 0)
		TALLY(stage->requests[type - request_types]);
}

static void map(void)
{
	mapping_drop(&mapping);
	if (!mapping_make(&mapping, caller_pick(1 + below(NR_KINDS - 1))))
		return;
	TALLY(stage->deeds[MAPPED]);
	for (size_t offset = 0; offset < mapping.size; offset += 4096)
		(void)*(const volatile char *)(mapping.start + offset);
	mapping_drain(&mapping);
}

static void fork_child(void)
{
	const uint64_t number = random_bits();
	const pid_t child = fork();

	if (child) {
		if (child > 0 && waitpid(child, NULL, 0) == child)
			TALLY(stage->deeds[FORKED]);
		return;
	}
	seed(number);
	for (unsigned int left = below(4); left; left--)
		request();
	if (one_in(2)) {
		TALLY(stage->deeds[EXECUTED]);
		execlp("loop", "loop", "500000", NULL);
	}
	_exit(0);
}

/* Sends a descriptor to whichever user receives next, or is that one. */
static void pass_descriptor(void)
{
	union { struct cmsghdr header; char bytes[CMSG_SPACE(sizeof(int))]; } control = {
		.header = { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS },
	};
	enum kind kind = below(NR_KINDS);
	struct msghdr message = {
		.msg_iov = &(struct iovec){ &kind, sizeof(kind) }, .msg_iovlen = 1,
		.msg_control = &control, .msg_controllen = sizeof(control),
	};
	int fd = caller_pick(kind);

	if (one_in(3)) {
		memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
		sendmsg(stage->post[0], &message, MSG_DONTWAIT);
	} else if (recvmsg(stage->post[1], &message, MSG_DONTWAIT) > 0 && message.msg_controllen) {
		memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
		caller_keep(kind, fd);
		TALLY(stage->deeds[PASSED]);
	}
}

static void move(void)
{
	if (one_in(3))
		write_text(some_cgroup("cgroup.procs"), "0");
	else
		pin_to_cpu((int)below(nr_cpus()));
}

static void work(void)
{
	spin(1 + below(200000));
}

static void wait_a_little(void)
{
	poll(&(struct pollfd){ caller_pick(below(NR_KINDS)), POLLIN }, 1, (int)below(30));
}

static void *visit(void *number)
{
	seed((uintptr_t)number);
	request();
	work();
	return NULL;
}

static pthread_t start_thread(void *(*body)(void *))
{
	pthread_t thread;
	int err;

	/* Linux says EAGAIN while another thread is in an exec. */
	do
		err = pthread_create(&thread, NULL, body, (void *)(uintptr_t)random_bits());
	while (err == EAGAIN);
	if (err)
		fail("cannot start a thread: %s", strerror(err));
	return thread;
}

static void short_thread(void)
{
	pthread_join(start_thread(visit), NULL);
}

/* From any thread, so that the process may change its leader. */
static void execute(void)
{
	if (!one_in(16))
		return;
	TALLY(stage->deeds[EXECUTED]);
	execlp("loop", "loop", "500000", NULL);
}

static void *act(void *number)
{
	static void (*const others[])(void) = {
		map, map, pass_descriptor, pass_descriptor, caller_close_one, caller_close_one,
		work, work, wait_a_little, wait_a_little, move, fork_child, short_thread, execute,
	};

	seed((uintptr_t)number);
	for (;;) {
		if (one_in(4))
			PICK(others)();
		else
			request();
	}
	return NULL;
}

void be_user(void)
{
	if (one_in(3) && become_user(one_in(2) ? CAP(PERFMON) : 0))
		fail("cannot become a plain user");
	caller_start();
	start_thread(act);
	act((void *)(uintptr_t)random_bits());
	_exit(0);
}
