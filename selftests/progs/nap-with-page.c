// SPDX-License-Identifier: GPL-2.0
/* Counts itself through a mapped page, and is switched in very often, until it is killed. */
#include <pmcx.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(void)
{
	const struct pmcx_set *set = pmcx_count("instructions:u");

	if (!set || prctl(PR_SET_TIMERSLACK, 1))
		return 1;
	for (;;)
		usleep(20);
}
