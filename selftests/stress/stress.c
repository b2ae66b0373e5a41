// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <linux/pmcx.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/machine.h"
#include "stress.h"

static __thread unsigned short state[3];

void seed(uint64_t number)
{
	/* Neighbouring seeds would give similar first numbers. */
	number *= 0x9e3779b97f4a7c15ULL;
	for (size_t i = 0; i < ARRAY_SIZE(state); i++)
		state[i] = (unsigned short)(number >> (16 * i + 16));
}

uint64_t random_bits(void)
{
	const uint64_t high = (uint32_t)jrand48(state);

	return high << 32 | (uint32_t)jrand48(state);
}

unsigned int below(unsigned int limit)
{
	return (unsigned int)((uint64_t)nrand48(state) * limit >> 31);
}

void fail(const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	dprintf(STDOUT_FILENO, "FAILED: %s\n", text);
	_exit(EXIT_FAILURE);
}

int must(long result, const char *what)
{
	if (result < 0)
		fail("%s: %m", what);
	return (int)result;
}

uint64_t argument(int argc, char **argv, int index)
{
	char *end = NULL;
	const uint64_t number = index < argc ? strtoull(argv[index], &end, 0) : 0;

	if (!end || end == argv[index] || *end)
		fail("argument %d of %s must be a number", index, argv[0]);
	return number;
}

static gid_t device_group;
static int module_file;

int module_unload(void)
{
	struct stat device;

	if (!stat(PMCX_DEVICE, &device))
		device_group = device.st_gid;
	if (!module_file)
		module_file = MUST(open("pmcx.ko", O_RDONLY | O_CLOEXEC));
	return (int)syscall(SYS_delete_module, "pmcx", O_NONBLOCK);
}

int module_load(void)
{
	return (int)syscall(SYS_finit_module, module_file, "", 0) ?:
	       chown(PMCX_DEVICE, 0, device_group);
}

unsigned int nr_cpus(void)
{
	static unsigned int count;

	if (!count)
		count = MUST(sysconf(_SC_NPROCESSORS_CONF));
	return count;
}

double seconds(void)
{
	return (double)clock_ns(CLOCK_MONOTONIC) / 1e9;
}

void nap(unsigned int most_ms)
{
	usleep(below(most_ms * 1000));
}
