# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016,SC2154 # for the inner shell; test.sh sets $tmp
#
# Commands that see another topology in sysfs. Source it after lib/test.sh.

# for_each_topology SCRIPT COMMAND...: SCRIPT changes $dir, of CPU $cpu, for COMMAND only.
for_each_topology()
{
	tmp=$tmp unshare -m sh -ec 'for dir in /sys/devices/system/cpu/cpu[0-9]*/topology; do
		cpu=${dir%/*} cpu=${cpu##*cpu}; eval "$0"; done; exec "$@"' "$@"
}

# As in some containers.
without_topology()
{
	for_each_topology 'mount -t tmpfs none "$dir"' "$@"
}

with_a_die_for_each_cpu()
{
	for_each_topology 'echo $cpu >"$tmp/die$cpu"
		mount --bind "$tmp/die$cpu" "$dir/die_cpus_list"' "$@"
}
