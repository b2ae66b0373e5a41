#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rig: 6.1/zen2 6.12/intel
#
# pmcx stat shares the counters: with itself, with perf, and among too many events.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/lib/test.sh"
# shellcheck source=selftests/lib/stat.sh
. lib/stat.sh
# shellcheck source=selftests/lib/export.sh
. lib/export.sh

setup()
{
	need pmu root !hybrid
	mkfifo "$tmp/gate"
}

info()
{
	pmcx info --json | jq ".$1"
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
	count -e "$(distinct_events 10),{instructions:u,branches:u}" -- loop 50000000
	assert_near 50000000 "$(value instructions:u)" 3
	assert_eq 1 "$(tail -2 <<<"$err" | cut -d, -f4 | sort -u | wc -l)"

	exits 1 pmcx stat -e "{$(distinct_events 20)}" -- true
	assert_match 'a group of 20 events cannot count together' "$err"
}

test_an_exact_count_is_marked_for_a_ratio_to_an_estimate()
{
	local events

	events="branch-misses:uD,branches:u,$(distinct_events 11)"
	succeeds pmcx stat -j -e "$events" -- loop 24000000
	assert_eq '[100,"% of all branches",["inexact-ratio"],["estimate"]]' \
		"$(jq -sc '[(.[0] | ."pcnt-running", ."metric-unit", .marks), .[1].marks]' <<<"$err")"

	succeeds pmcx stat -j -e "{branch-misses:u,branches:u},$(distinct_events 11)" -- loop 48000000
	assert_eq '["% of all branches",["estimate"]]' \
		"$(jq -sc '.[0] | [."metric-unit", .marks]' <<<"$err")"
}

test_a_pinned_event_keeps_its_counter_while_its_task_sleeps()
{
	need model
	count -e "instructions:uD,$(distinct_events 12)" -- \
		sh -c 'for round in 1 2 3; do sleep 0.3; loop 20000000; done'
	assert_match '^[0-9]+,,instructions:uD,[0-9]+,100\.00,' "$err"
	assert_between 60000000 62000000 "$(value instructions:uD)"
}

test_pinned_events_that_do_not_fit_take_turns()
{
	count -e "$(distinct_events 12 | sed 's/:u/:uD/g')" -- loop 24000000
	assert_match '^([0-9]+,,r[0-9]+b0:uD,[0-9]+,[1-9][0-9]\.[0-9]+,,'$'\n?){12}$' "$err"
}

test_a_group_takes_turns_whole_beside_a_full_pool()
{
	hold "$(distinct_events "$(info pool_budget)")"
	count -e '{r21b0:u,r22b0:u,r23b0:u,r24b0:u}' -- loop 48000000
	assert_match '^([0-9]+,,r2[1-4]b0:u,[0-9]+,[1-9][0-9]\.[0-9]+,,'$'\n?){4}$' "$err"
	assert_eq 1 "$(cut -d, -f4 <<<"$err" | sort -u | wc -l)"
}

# Retired loads and stores, of which the eight counters can count only four at a time.
test_events_that_need_the_same_counters_displace_nobody_in_their_turns()
{
	need intel model
	hold "$(seq -s, -f 'r%02gd0:u' 14)"
	count -e instructions:u -- loop 200000000
	assert_count 200000000 "$(value instructions:u)"
	assert_match ',100\.00,,$' "$err"

	count -e "$(seq -s, -f 'r%02gd1:u' 5)" -- loop 100000000
	assert_no_match 'not counted' "$err"
	exits 1 pmcx stat -G / -e "{$(seq -s, -f 'r%02gd1:u' 5)}" -- true
	assert_match 'smaller groups' "$err"
}

# least_time_counted: the nanoseconds of the last run's core event that had the fewest.
least_time_counted()
{
	awk -F, '/cycles|instructions|branch/ { print $4 }' <<<"$err" | sort -n | head -1
}

test_a_sleeping_command_gives_its_counters_to_others_within_10_ms()
{
	local events=cycles:u,instructions:u,branches:u,branch-misses:u

	need perf model disruptive
	set_knob /proc/sys/kernel/nmi_watchdog 1
	background pmcx stat -o /dev/null -e "$(distinct_events "$(info pool_budget)")" -- sleep 100
	wait_until counting $job
	sleep 0.05
	# PREEMPT_RT would still be freeing one CPU's counters when the command came to the next.
	if machine has realtime >/dev/null; then
		taskset -cp 0 $BASHPID >/dev/null
	fi

	succeeds perf stat -x, -e $events -- loop 60000000
	assert_between 50000000 63000000 "$(least_time_counted)"
	succeeds as_user pmcx stat -x, -e $events -- loop 60000000
	assert_between 50000000 63000000 "$(least_time_counted)"
	count -G / --depth 0 -e $events -- loop 60000000
	assert_near 60000000 "$(value instructions:u)" 2
}

test_others_count_beside_an_exporter_with_twelve_events_and_the_watchdog()
{
	need perf model cgroup2 disruptive
	set_knob /proc/sys/kernel/nmi_watchdog 1
	serve -e "$(distinct_events 12)"

	succeeds perf stat -x, -e '{branches:u,branch-misses:u}' -- loop 60000000
	assert_between 50000000 63000000 "$(least_time_counted)"
	assert_near 30000000 "$(value branches:u)" 2
	count -G / --depth 0 -- loop 100000000
	assert_near 103000000 "$(value instructions)" 5
	assert_match ',0\.500,insn per cycle'$'\n' "$err"
}

test_info_shows_who_has_which_counters()
{
	local all keeper

	need perf disruptive
	all=$(</sys/devices/system/cpu/online)
	set_knob /proc/sys/kernel/nmi_watchdog 1
	hold '{branches:k,r01b0:u},cs'
	keeper=$job
	hold "$(distinct_events 12)"
	succeeds perf stat -o /dev/null -e cycles:u,cs -- pmcx info
	assert_match 'Counter users +the NMI watchdog' "$out"
	assert_match "PID $keeper \(pmcx\): a CPU set, with its counters on CPU $all"$'\n'" +\{branches:k,r1b0:u\},context-switches"$'\n' \
		"$out"
	assert_match "PID $job \(pmcx\): a CPU set, taking turns on CPU $all" "$out"
	assert_match '\(perf\): 2 perf events' "$out"
	assert_eq "[12,\"$all\"]" \
		"$(info counter_users | jq -c ".[] | select(.pid == $job) | [(.groups | length), .turns]")"

	succeeds as_user pmcx info
	assert_match '2 sets of processes that you cannot see' "$out"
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
