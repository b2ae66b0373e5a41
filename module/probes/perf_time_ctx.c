// SPDX-License-Identifier: GPL-2.0
#include <linux/perf_event.h>

int probe = sizeof(struct perf_time_ctx);
