// SPDX-License-Identifier: GPL-2.0
#include <linux/sched.h>

int probe = offsetof(struct task_struct, exec_state);
