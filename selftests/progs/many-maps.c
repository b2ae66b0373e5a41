// SPDX-License-Identifier: GPL-2.0
/* many-maps N: maps this program N times, with some work after each, and then works in libc. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "lib/machine.h"

int main(int argc, char **argv)
{
	const int fd = open("/proc/self/exe", O_RDONLY);

	if (argc != 2)
		return 2;
	for (long i = strtol(argv[1], NULL, 10); i > 0; i--) {
		if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED)
			return 1;
		spin(1000);
	}
	for (int i = 0; i < 200000; i++)
		random();
	return 0;
}
