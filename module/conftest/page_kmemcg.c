// SPDX-License-Identifier: GPL-2.0
#include <linux/page-flags.h>

void *probe = PageKmemcg;
