#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rig: 6.12/zen5,intel,none
#
# The examples that count.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/lib/test.sh"

test_a_first_count_works_for_root_and_for_a_plain_user()
{
	need pmu root
	succeeds examples/first-count
	assert_match 'took [1-9][0-9]{3} instructions' "$out"
	succeeds as_user examples/first-count
	assert_match 'took [1-9][0-9]{3} instructions' "$out"
}

test_without_a_pmu_a_first_count_says_so()
{
	need '!pmu'
	exits 1 examples/first-count
	assert_match 'no PMU' "$err"
}

test_the_region_timer_grows_with_its_region()
{
	local -a counts

	need pmu root
	succeeds examples/region-timer
	assert_match '^Reading by RDPMC' "$out"
	mapfile -t counts < <(sed -n 's/.*cycles, *\([0-9]*\) instructions$/\1/p' <<<"$out")
	assert_count $((10 * (counts[1] - counts[0]))) $((counts[2] - counts[1]))
	# The rig's compiler makes a round of six instructions.
	! has model || assert_between 600000 600030 "${counts[2]}"
}

test_the_cgroup_monitor_shows_a_cgroup_that_came_and_went()
{
	local top=/sys/fs/cgroup/pmcx-example monitor

	need pmu root cgroup2
	mkdir $top
	defer rmdir $top
	examples/cgroup-monitor $top 1 >"$tmp/rows" &
	monitor=$!
	wait_until test -s "$tmp/rows"
	mkdir $top/job
	(echo 0 >$top/job/cgroup.procs && exec loop 20000000)
	rmdir $top/job
	wait $monitor
	assert_match ' 20[0-9]{6} +[0-9.]+  \./job \(removed\)' "$(<"$tmp/rows")"
}

test_the_header_works_from_cxx()
{
	need pmu
	succeeds count-from-cxx
	if has model; then
		# One read of the page comes on top.
		assert_between 2000000 2000100 "$out"
	else
		assert_count 2000000 "$out"
	fi
}

test_the_watch_prints_the_power_of_the_package()
{
	need root energy model icount
	succeeds examples/watch-power
	assert_eq '5 100.0 W' "$(uniq -c <<<"$out" | xargs)"
	exits 1 as_user examples/watch-power
	assert_match 'policy|CAP_' "$err"
}

run_tests "$@"
