#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rig: 6.1/zen2 6.12/intel 7.3/zen5
#
# pmcx stat --raw, which has the core PMU to itself.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/lib/test.sh"
# shellcheck source=selftests/lib/stat.sh
. lib/stat.sh

setup()
{
	need pmu root disruptive
}

test_it_names_the_watchdog_and_leaves_it_on()
{
	set_knob /proc/sys/kernel/nmi_watchdog 1
	exits 1 pmcx stat --raw -a -- true
	assert_match nmi_watchdog=0 "$err"
	assert_eq 1 "$(</proc/sys/kernel/nmi_watchdog)"
}

test_it_counts_cpus_each_by_itself_together_and_at_intervals()
{
	set_knob /proc/sys/kernel/nmi_watchdog 0
	count --raw -a -A -e instructions:u,cycles -- taskset -c 0 loop 10000000
	assert_between 10000000 12000000 "$(value instructions:u "${err#CPU0,}")"
	count --raw -a -e rc0:u -- hop
	assert_between $HOP $((HOP + 1000000)) "$(value rc0:u)"
	count --raw -C 0 -I 2 -e instructions:u -- taskset -c 0 loop 5000000
	assert_between 5000000 7000000 "$(awk -F, '{ sum += $2 } END { print sum }' <<<"$err")"
	exits 1 pmcx stat --raw -a -e task-clock -- true
}

test_others_are_refused_until_the_holder_is_killed()
{
	set_knob /proc/sys/kernel/nmi_watchdog 0
	background pmcx stat --raw -a
	wait_until counting $job
	exits 1 pmcx stat --raw -a -- true
	assert_match "PID $job" "$err"
	exits 1 pmcx stat -e instructions -- true
	kill -KILL $job
	wait $job || true
	succeeds pmcx stat --raw -a -- true
}

run_tests "$@"
