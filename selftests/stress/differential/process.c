// SPDX-License-Identifier: GPL-2.0
/* The processes of a trial. A trial is a process itself, and frees nothing. */
#include <poll.h>
#include <sched.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "differential.h"
#include "lib/machine.h"

#define MAX_WORDS	32
#define SETTLE_US	10000

char *text_of(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	MUST(vasprintf(&text, format, args));
	va_end(args);
	return text;
}

void pin_task(pid_t tid, unsigned int cpus)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	for (int cpu = 0; cpu < GUEST_CPUS; cpu++)
		if (cpus & BIT(cpu))
			CPU_SET(cpu, &set);
	MUST(sched_setaffinity(tid, sizeof(set), &set));
}

static void execute(char *line, enum who who, int cpu)
{
	char *words[MAX_WORDS + 1] = {};

	for (int i = 0; line && i < MAX_WORDS; i++)
		words[i] = strsep(&line, " ");
	MUST(pin_to_cpu(cpu));
	if (who == MEMBER)
		MUST(become_user(0));
	MUST(execvp(words[0], words));
}

/* With @child, the command is a subject or starts one. */
struct command start_command(const char *line, enum who who, int cpu, struct subject *child)
{
	int sockets[2], output[2];
	pid_t pid;

	MUST(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets));
	MUST(pipe2(output, O_CLOEXEC));
	pid = MUST(fork());
	if (!pid) {
		dup2(sockets[1], STDIN_FILENO);
		dup2(output[1], STDOUT_FILENO);
		dup2(output[1], STDERR_FILENO);
		execute(strdup(line), who, cpu);
	}
	close(sockets[1]);
	close(output[1]);
	if (child)
		child->socket = sockets[0];
	return (struct command){ pid, fdopen(output[0], "r") };
}

/* Waits for its end, and returns its status and the rest of its output. */
int finish_command(struct command command, char **output)
{
	size_t size = 0;
	int status;

	*output = NULL;
	if (getdelim(output, &size, '\0', command.output) < 0)
		*output = strdup("");
	MUST(waitpid(command.pid, &status, 0));
	return status;
}

static bool hear(struct subject *subject, struct answer *answer)
{
	if (recv(subject->socket, answer, sizeof(*answer), 0) != sizeof(*answer))
		return false;
	subject->pid = answer->pid;
	subject->tid = answer->tid;
	subject->uneven_ns = answer->uneven_ns;
	return true;
}

/* Returns false if the command ends without having started it. */
bool meet_subject(struct subject *subject)
{
	struct answer answer;

	if (!hear(subject, &answer))
		return false;
	subject->pidfd = MUST(syscall(SYS_pidfd_open, subject->pid, 0));
	return true;
}

struct answer tell(struct subject *subject, enum mode mode, enum order_type type, uint64_t argument)
{
	const struct order order = { type, mode, argument };
	struct answer answer = {};

	MUST(send(subject->socket, &order, sizeof(order), MSG_NOSIGNAL));
	if (type != ORDER_EXIT && !hear(subject, &answer))
		fail("the subject has died");
	return answer;
}

/* Has it exit, unless it has already. */
void dismiss(struct subject *subject)
{
	struct pollfd exited = { .fd = subject->pidfd, .events = POLLIN };
	const uint64_t start = clock_ns(CLOCK_MONOTONIC);

	if (!subject->pid || MUST(poll(&exited, 1, 0)))
		return;
	tell(subject, USER, ORDER_EXIT, 0);
	MUST(poll(&exited, 1, -1));
	subject->uneven_ns += clock_ns(CLOCK_MONOTONIC) - start;
}

/* Lets the other processes go to sleep. */
void settle(void)
{
	usleep(SETTLE_US);
}
