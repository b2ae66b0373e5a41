// SPDX-License-Identifier: GPL-2.0
/*
 * kexec KERNEL INITRD ARGUMENTS: start another kernel while pmcx counts, samples,
 * watches and holds PSTATE_CTL of CPU 1 at 2. That of CPU 0 is kept at 1, which
 * shows that registers outlast a kexec.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/reboot.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/sets.h"
#include "lib/streams.h"
#include "stress.h"

#define PSTATE_CTL	0xc0010062

static void leave_open(const void *object)
{
	if (!object)
		fail("%s", pmcx_error());
}

int main(int argc, char **argv)
{
	const struct pmcx_msr_op reads[] = { { PSTATE_CTL, 0 }, { PSTATE_CTL, 1 } };
	const int dev = MUST(pmcx_open(O_RDWR));

	if (argc != 4)
		fail("usage: kexec KERNEL INITRD ARGUMENTS");
	MUST(syscall(SYS_kexec_file_load, MUST(open(argv[1], O_RDONLY)),
		     MUST(open(argv[2], O_RDONLY)), strlen(argv[3]) + 1, argv[3], 0));
	MUST(pmcx_msr_write(dev, 0, PSTATE_CTL, 1, 7, PMCX_MSR_KEEP));
	MUST(pmcx_msr_write(dev, 1, PSTATE_CTL, 2, 7, 0));
	leave_open(open_set("instructions,context-switches", .scope = PMCX_SCOPE_CPUS));
	leave_open(open_set("cycles", .flags = PMCX_SET_USER_READ));
	leave_open(SAMPLER(dev, "cycles", .scope = PMCX_SCOPE_CPUS, .period = 1000000));
	leave_open(WATCH(dev, reads, .interval = 1000000));
	return MUST(reboot(RB_KEXEC));
}
