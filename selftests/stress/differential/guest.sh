#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# guest.sh ARGUMENT...: the guest's side of "run".

set -euo pipefail

modprobe msr allow_writes=on
# With its bandwidth reserved, the scheduler does not let an isolated CPU go offline.
echo '<4>selftest expects: ^Fair server disabled' >/dev/kmsg
server=/sys/kernel/debug/sched/fair_server/cpu3/runtime
[[ ! -e $server ]] || echo 0 >$server
for process in /proc/[0-9]*; do
	[[ ! -e $process/exe ]] || taskset -pc 0 "${process#/proc/}" >/dev/null
done
exec differential "$@"
