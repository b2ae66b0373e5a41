// SPDX-License-Identifier: LGPL-2.1-or-later
#include <errno.h>
#include <linux/netlink.h>
#include <string.h>
#include <sys/socket.h>

#include "common/child.h"
#include "common/cli.h"
#include "common/tend.h"

#define KERNEL_UEVENTS	1	/* the multicast group */

static int uevents = -1;

/* In a container that hears nothing, a new CPU waits for the next read, and is marked alike. */
void cli_listen_for_cpus(void)
{
	const struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = KERNEL_UEVENTS };

	if (uevents >= 0)
		return;
	uevents = socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC,
			 NETLINK_KOBJECT_UEVENT);
	if (uevents >= 0 && bind(uevents, (const struct sockaddr *)&address, sizeof(address))) {
		close(uevents);
		uevents = -1;
	}
}

/* A uevent starts with a string like "online@/devices/system/cpu/cpu3". */
static bool cpu_came_or_went(void)
{
	char head[64] = "";
	bool found = false;

	while (recv(uevents, head, sizeof(head) - 1, 0) > 0)
		found |= !!strstr(head, "line@/devices/system/cpu/");
	return found || errno == ENOBUFS;
}

int cli_poll_tending(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
		     void (*tend)(void))
{
	static const struct timespec period = { .tv_sec = 10 };
	const bool longer = !timeout || timeout->tv_sec >= period.tv_sec;
	struct pollfd *all = cli_allocated(calloc(count + 1, sizeof(*all)));
	bool heard;
	int ready;

	memcpy(all, fds, count * sizeof(*fds));
	all[count] = (struct pollfd){ .fd = uevents, .events = POLLIN };
	ready = cli_poll(all, count + 1, longer ? &period : timeout);
	memcpy(fds, all, count * sizeof(*fds));
	heard = ready > 0 && all[count].revents;
	free(all);

	/* Other devices' uevents restart a long wait, and must not put the reading off. */
	if ((heard && cpu_came_or_went()) || (longer && ready <= heard))
		tend();
	return ready - heard;
}
