#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rig: 6.1/zen2 6.12/intel 7.3/zen5
#
# pmcx stat on processes, CPUs, cgroups and uncore units.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/lib/test.sh"
# shellcheck source=selftests/lib/stat.sh
. lib/stat.sh

setup()
{
	need pmu root
}

# waiting_loop N: a process, $job, that retires N + 3 more instructions once the gate opens.
waiting_loop()
{
	[[ -p $tmp/gate ]] || mkfifo "$tmp/gate"
	background gated "$tmp/gate" "$1"
	wait_until grep -qs '^2 ' "/proc/$job/syscall"
}

test_running_processes_are_counted_until_they_exit()
{
	local first

	waiting_loop 1000000
	first=$job
	waiting_loop 2000000
	background pmcx stat -x, -o "$tmp/counts" -e instructions:u -p "$first,$job"
	wait_until counting $job
	exec 9>"$tmp/gate"
	wait $job
	assert_count 3000006 "$(value instructions:u "$(<"$tmp/counts")")"
}

test_a_process_is_counted_while_a_command_runs()
{
	waiting_loop 1000
	count -e instructions:u -p $job -- loop 100000
	assert_eq 0 "$(value instructions:u)"

	exits 1 pmcx stat -p 4194303
	assert_match 'PID 4194303: [Nn]o such process' "$err"
	exits 1 as_user pmcx stat -p 1 -- true
	assert_match CAP_PERFMON "$err"
}

test_cpus_are_counted_together_and_each_by_itself()
{
	need smp model
	succeeds taskset -c 0 pmcx stat -x, -a -A -e instructions:u -- taskset -c 1 loop 3000000
	assert_eq "$(nproc)" "$(wc -l <<<"$err")"
	assert_near 3000000 "$(value instructions:u "${err#*CPU1,}")" 1
	assert_between 0 1000000 "$(value instructions:u "${err#CPU0,}")"

	succeeds taskset -c 0 prlimit -n64 pmcx stat -x, -C 1 -e instructions:u -- loop 3000000
	assert_eq 0 "$(value instructions:u)"
	count -a -e instructions:u -- hop
	assert_near $HOP "$(value instructions:u)" 2

	exits 1 pmcx stat -C 8000 -- true
	assert_match 'does not exist' "$err"
}

test_intervals_add_up_to_the_whole()
{
	count -I 2 -e instructions:u -- loop 10000000
	assert_between 2 100 "$(wc -l <<<"$err")"
	assert_count 10000000 "$(awk -F, '{ sum += $2 } END { print sum }' <<<"$err")"

	count -a -I 10 --interval-count 3 -e cpu-clock
	assert_eq 3 "$(wc -l <<<"$err")"
}

test_a_cgroup_includes_its_descendants_new_and_removed()
{
	need cgroup2
	new_cgroup pmcx-stat
	cat >"$tmp/job" <<-EOF
		mkdir $cgroup/a $cgroup/a/b $cgroup/idle
		(echo 0 >$cgroup/a/b/cgroup.procs; exec loop 4000000)
		(echo 0 >$cgroup/a/cgroup.procs; exec loop 2000000)
		rmdir $cgroup/a/b $cgroup/a $cgroup/idle
		loop 1000000
	EOF
	count -e instructions:u -G pmcx-stat -- sh "$tmp/job"
	assert_near 6000000 "$(value pmcx-stat)" 2
	assert_eq "$(value pmcx-stat)" "$(value pmcx-stat/a)"
	assert_near 4000000 "$(value pmcx-stat/a/b)" 2
	assert_no_match idle "$err"

	count -a -e instructions:u -G "$cgroup" --depth 0 -- sh "$tmp/job"
	assert_eq 1 "$(wc -l <<<"$err")"
	count -e instructions:u -G pmcx-stat -I 3 -- sh "$tmp/job"
	assert_near 4000000 "$(awk -F, '$5 ~ /b$/ { sum += $2 } END { print sum }' <<<"$err")" 2
}

test_a_cgroup_that_is_made_again_goes_on_counting()
{
	need cgroup2
	new_cgroup pmcx-service
	cat >"$tmp/job" <<-EOF
		for round in 1 2 3; do
			rmdir $cgroup
			sleep 0.02
			mkdir $cgroup $cgroup/main
			(echo 0 >$cgroup/main/cgroup.procs; exec loop 10000000)
			rmdir $cgroup/main
		done
	EOF
	count -e instructions:u -G pmcx-service -- sh "$tmp/job"
	assert_match '^([0-9]+,,instructions:u,pmcx-service(/main)?,[0-9]+,100\.00,,'$'\n?){2}$' "$err"
	assert_near 30000000 "$(value pmcx-service)" 1
	assert_eq "$(value pmcx-service)" "$(value pmcx-service/main)"

	count -e instructions:u -G pmcx-service -I 10 -- sh "$tmp/job"
	assert_near 30000000 "$(awk -F, '$5 ~ /ce$/ { sum += $2 } END { print sum }' <<<"$err")" 1
	assert_near 30000000 "$(awk -F, '$5 ~ /main$/ { sum += $2 } END { print sum }' <<<"$err")" 1
}

test_the_mean_of_a_cgroup_is_over_all_runs()
{
	need cgroup2
	new_cgroup pmcx-runs
	cat >"$tmp/job" <<-EOF
		[ -e $tmp/ran ] && names=each || names='each once'
		: >$tmp/ran
		for name in \$names; do
			mkdir $cgroup/\$name
			(echo 0 >$cgroup/\$name/cgroup.procs; exec loop 8000000)
			rmdir $cgroup/\$name
		done
	EOF
	count -r 2 -e instructions:u -G pmcx-runs -- sh "$tmp/job"
	assert_eq 3 "$(wc -l <<<"$err")"
	assert_near 12000000 "$(value pmcx-runs)" 1
	assert_near 8000000 "$(value pmcx-runs/each)" 1
	assert_near 4000000 "$(value pmcx-runs/once)" 1
}

test_a_cgroup_whose_path_is_too_long_is_named_by_its_inode()
{
	local name

	need cgroup2
	new_cgroup pmcx-deep
	name=$(printf %0255d 0)
	cd "$cgroup"
	for _ in {1..16}; do
		mkdir "$name"
		cd "$name"
		defer eval "cd .. && rmdir $name"
	done
	count -e instructions:u -G pmcx-deep -- sh -c 'echo 0 >cgroup.procs; exec loop 4000000'
	assert_near 4000000 "$(value "pmcx-deep//$(stat -c %i .)")" 1
}

test_a_task_that_moves_is_charged_to_each_cgroup()
{
	need cgroup2
	new_cgroup pmcx-first
	new_cgroup pmcx-second
	count -e instructions:u -G pmcx-first,pmcx-second -- sh -c "
		echo 0 >${cgroup%second}first/cgroup.procs; loop 2000000
		echo 0 >$cgroup/cgroup.procs; exec loop 5000000"
	assert_near 2000000 "$(value pmcx-first)" 3
	assert_near 5000000 "$(value pmcx-second)" 1
}

test_cgroup_v1_is_refused_by_name()
{
	need cgroup2 disruptive
	mount -t cgroup -o none,name=pmcx none "$tmp"
	defer umount "$tmp"
	exits 1 pmcx stat -e instructions -G "$tmp" -- true
	assert_match 'cgroup v1' "$err"
	exits 1 pmcx stat -e instructions -G pmcx-nowhere -- true
	assert_match 'cannot open cgroup pmcx-nowhere' "$err"
}

# perf counts around pmcx, so the kernel's background work goes into both or into perf's alone.
test_l3_agrees_with_perf_once_for_each_domain()
{
	local by_terms=amd_l3/event=0x4,umask=0x1/ pair=l3_misses,l3_accesses i
	local -a ours theirs least=(30000000 120000000 30000000)

	need l3 perf model
	# From Zen 4 on, perf has those two names only as metrics.
	if has perfmonv2; then
		pair=l3_lookup_state.l3_miss,l3_lookup_state.all_coherent_accesses_to_l3
	fi
	succeeds perf stat -x, -o "$tmp/perf" -a -e $pair,$by_terms -- \
		pmcx stat -x, -a -e l3_misses,l3_accesses,$by_terms -- loop 1920000000
	assert_match ',2[45]\.[0-9]+,% of all L3 accesses' "$err"

	mapfile -t ours < <(cut -d, -f1 <<<"$err")
	mapfile -t theirs < <(grep -Eo '^[0-9]+' "$tmp/perf")
	for i in 0 1 2; do
		assert_between "${least[i]}" "${theirs[i]}" "${ours[i]}"
		assert_near "${theirs[i]}" "${ours[i]}" 10
	done

	count -a -A -e l3_misses -- true
	assert_eq 2 "$(wc -l <<<"$err")"
}

test_an_uncore_event_is_machine_wide_for_a_task_or_a_cgroup()
{
	need l3 cgroup2
	count -e l3_misses,instructions:u -- loop 1000000
	assert_match '^[1-9][0-9]*,,l3_misses,[^'$'\n'']*,machine-wide'$'\n' "$err"
	assert_count 1000000 "$(value instructions:u)"

	succeeds pmcx stat -e l3_misses -G / -- true
	assert_match 'l3_misses +\[machine-wide\].*cannot be split by task or cgroup' "$err"

	exits 1 as_user pmcx stat -e instructions:u,l3_misses -- true
	assert_match '^pmcx: l3_misses: .*whole machine.*CAP_PERFMON' "$err"
}

test_the_memory_channels_add_up()
{
	local channels

	need l3 model perfmonv2
	channels=(/sys/bus/event_source/devices/amd_umc_*)
	count -a -e umc_mem_clk,amd_umc_0/umc_mem_clk/ -- loop 10000000
	assert_eq 2 "$(wc -l <<<"$err")"
	assert_near $((${#channels[@]} * $(value amd_umc_0/umc_mem_clk/))) "$(value umc_mem_clk)" 5
}

test_six_names_on_every_memory_channel_take_two_sets()
{
	need l3 model perfmonv2
	count -a -e "$(seq -s, -f 'amd_umc/event=0,name=clock%g/' 6)" -- loop 10000000
	assert_eq 6 "$(grep -c ',100\.00,,$\|,[0-9][0-9]\.[0-9][0-9],,$' <<<"$err")"
	assert_near "$(value clock1)" "$(value clock6)" 20
}

test_a_unit_has_its_own_scale()
{
	need energy model
	modprobe rapl
	count -C 0 -e power/energy-pkg/ -- sleep 0.2
	assert_match '^2[0-9]\.[0-9]{2},Joules,power/energy-pkg/,.*,(99|100)\.[0-9]+,Watts$' "$err"
}

test_a_cpu_that_goes_offline_is_marked()
{
	local online=/sys/devices/system/cpu/cpu1/online

	need smp disruptive
	defer write_knob $online 1
	succeeds taskset -c 0 pmcx stat -x, -a -A -e instructions:u -- \
		sh -c "echo 0 >$online; exec loop 1000000"
	assert_match 'CPU1,[^'$'\n'']*cpu-offline' "$err"
	assert_match '^CPU0,[1-9][0-9]{6},,instructions:u,[0-9]+,100\.00,,'$'\n' "$err"
}

run_tests "$@"
