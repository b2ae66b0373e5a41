// SPDX-License-Identifier: GPL-2.0
#include <asm/processor.h>

void *probe = per_cpu_llc_id;
