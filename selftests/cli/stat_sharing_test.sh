#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rig: 6.1/zen2 6.12/intel
#
# pmcx stat shares the counters: with itself, with perf, and among too many events.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/lib/test.sh"
# shellcheck source=selftests/lib/stat.sh
. lib/stat.sh

setup()
{
	need pmu root !hybrid
	mkfifo "$tmp/gate"
}

info()
{
	pmcx info --json | jq ".$1"
}

# distinct_events N: that many events which any general counter takes, and no fixed one.
distinct_events()
{
	seq -s, -f 'r%02gb0:u' "$1"
}

# hold EVENTS: count them on all CPUs until the case ends.
hold()
{
	background pmcx stat -a -o /dev/null -e "$1"
	wait_until counting $job
}

test_twenty_at_once_are_exact_on_the_same_counters()
{
	local jobs=() i

	for i in {10..29}; do
		pmcx stat -x, -o "$tmp/$i" -e instructions:u,branches:u -- \
			gated "$tmp/gate" "1000$i" &
		jobs+=($!)
	done
	for i in "${jobs[@]}"; do
		wait_until counting "$i"
	done
	assert_eq 20 "$(info sets)"
	# Intel has a fixed counter for instructions.
	assert_eq "$(has intel && echo 1 || echo 2)" "$(info pool_used)"

	exec 9>"$tmp/gate"
	wait "${jobs[@]}"
	for i in {10..29}; do
		assert_count $((100000 + i + 7)) "$(value instructions:u "$(<"$tmp/$i")")"
		assert_match ',100\.00,.*,100\.00,' "$(<"$tmp/$i")"
	done
}

test_perf_counts_and_samples_beside_a_full_pool()
{
	need perf
	hold "$(distinct_events "$(info pool_budget)")"
	assert_eq "$(info pool_budget)" "$(info pool_used)"

	succeeds perf stat -x, -e instructions:u -- loop 1000000
	assert_count 1000000 "$(value instructions:u)"
	succeeds perf record -BN --no-bpf-event -e instructions:u -c 100000 -o "$tmp/data" -- \
		loop 1050000
	assert_between 9 11 "$(perf script -i "$tmp/data" -F ip | wc -l)"

	count -e branches:u -- loop 1000000
	assert_count $LOOP_BRANCHES "$(value branches:u)"
}

test_more_events_than_counters_are_scaled_and_marked()
{
	count -e "instructions:u,$(distinct_events 11)" -- loop 48000000
	assert_near 48000000 "$(value instructions:u)" 10
	assert_match 'r01b0:u,[0-9]+,[1-9][0-9]\.[0-9]{2},' "$err"

	succeeds pmcx stat -e "$(distinct_events 12)" -- loop 12000000
	assert_match '\([0-9.]+%\) \[estimate\].*\[estimate\] scaled up' "$err"

	count --no-scale -e "$(distinct_events 12)" -- loop 12000000
	assert_match ',partial' "$err"
}

test_an_event_that_never_had_a_counter_is_not_zero()
{
	need model
	count -e "$(distinct_events 30)" -- loop 1000
	assert_match '<not counted>,,r[0-9]+b0:u,0,0\.00,' "$err"
}

test_a_group_counts_together_among_too_many_events()
{
	count -e "$(distinct_events 10),{instructions:u,branches:u}" -- loop 10000000
	assert_count 10000000 "$(value instructions:u)"
	assert_match 'branches:u,[0-9]+,100\.00,' "$err"

	exits 1 pmcx stat -e "{$(distinct_events 20)}" -- true
	assert_match 'a group of 20 events cannot count together' "$err"
}

test_an_exact_count_is_marked_for_a_ratio_to_an_estimate()
{
	local events

	events="{branch-misses:u},branches:u,$(distinct_events 11)"
	succeeds pmcx stat -j -e "$events" -- loop 24000000
	assert_eq '[100,"% of all branches",["inexact-ratio"],["estimate"]]' \
		"$(jq -sc '[(.[0] | ."pcnt-running", ."metric-unit", .marks), .[1].marks]' <<<"$err")"

	succeeds pmcx stat -j -e "{branch-misses:u,branches:u},$(distinct_events 11)" -- loop 1000
	assert_eq '["% of all branches",[]]' "$(jq -sc '.[0] | [."metric-unit", .marks]' <<<"$err")"
}

test_a_group_outside_a_full_pool_is_marked_if_it_came_apart()
{
	hold "$(distinct_events "$(info pool_budget)")"
	count -e '{r21b0:u,r22b0:u,r23b0:u,r24b0:u}' -- loop 12000000
	assert_match ',estimate apart' "$err"
}

test_the_next_run_works_after_a_kill()
{
	hold "$(distinct_events "$(info pool_budget)")"
	kill -KILL $job
	wait $job || true
	count -e instructions:u -- loop 100000
	assert_count 100000 "$(value instructions:u)"
	assert_eq 0 "$(info sets)"
}

run_tests "$@"
