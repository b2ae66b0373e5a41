// SPDX-License-Identifier: GPL-2.0
/* guest-loop N: a KVM guest that retires N instructions. */
#include <stdlib.h>

#include "../lib/kvm.h"

int main(int argc, char **argv)
{
	return argc != 2 || !guest_run(guest_create(strtoul(argv[1], NULL, 0) / 2));
}
