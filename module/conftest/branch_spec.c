// SPDX-License-Identifier: GPL-2.0
#include <linux/perf_event.h>

int probe = PERF_BR_SPEC_WRONG_PATH + offsetof(struct perf_sample_data, sample_flags);
