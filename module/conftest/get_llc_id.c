// SPDX-License-Identifier: GPL-2.0
#include <asm/processor.h>

void *probe = get_llc_id;
