// SPDX-License-Identifier: GPL-2.0
#include <linux/smp.h>
#include <asm/msr.h>

void *probe = rdmsrq_safe;
