#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rig: 6.1/zen2 6.12/zen5-lbr8,none,intel,hybrid 7.3/zen5
#
# The PMU model, judged by Linux's own drivers and perf. pmcx takes no part.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/lib/test.sh"

readonly PERF_CTL=0xc0010200 STORAGE=0xc0011020

setup()
{
	need model
}

# perf_count EVENT [OPTION...] -- COMMAND...: the sum over all PMUs, in $count.
perf_count()
{
	succeeds perf stat -x, -o "$tmp/stat" -e "$@"
	count=$(awk -F, '/^[0-9]/ { sum += $1 } END { printf "%.0f", sum }' "$tmp/stat")
}

# perf does not scale a count that ran on one of the two core types alone.
on_cpu0()
{
	taskset -pc 0 $BASHPID >/dev/null
}

test_perf_counts_a_loop_exactly()
{
	need pmu
	on_cpu0
	succeeds perf stat -x, -e instructions:u,cycles:u,branches:u,branch-misses:u -- loop 1000000
	assert_eq '1000000 2000000 499978 2' "$(grep -o '^[0-9]\+' <<<"$err" | xargs)"
}

test_faults_and_string_instructions_count_once()
{
	need pmu
	on_cpu0
	perf_count instructions:u -- restarts
	assert_eq 2059 "$count"
}

test_user_and_kernel_make_the_whole()
{
	local user kernel whole

	need pmu !hybrid
	succeeds perf stat -x, -e '{r00c0:u,r00c0:k,r00c0}' -- loop 1000
	read -r user kernel whole < <(cut -d, -f1 <<<"$err" | xargs)
	assert_eq 1000 "$user"
	# Without a global enable, the three counters start one after another.
	assert_between $((whole * 9 / 10)) $((whole * 11 / 10)) $((user + kernel))
}

test_a_wrong_encoding_gives_a_wrong_count()
{
	need pmu amd
	perf_count r01c0:u -- loop 1024000
	assert_between 186990 187010 "$count"
}

test_flops_need_their_merge_partner()
{
	need pmu amd
	perf_count r0f03:u -- loop 1000000
	assert_eq 47000000 "$count"
}

test_perf_samples_every_period()
{
	need pmu
	on_cpu0
	succeeds perf record -q --no-bpf-event -o "$tmp/data" -c 100000 -e instructions:u -- \
		loop 5050000
	succeeds perf script -i "$tmp/data" -F ip,sym
	assert_eq 50 "$(wc -l <<<"$out")"
	assert_between 48 50 "$(grep -c _start <<<"$out")"
}

test_the_nmi_watchdog_has_a_running_counter()
{
	local first

	need pmu amd msr
	assert_eq 1 "$(</proc/sys/kernel/nmi_watchdog)"
	assert_eq 530076 "$(rdmsr $PERF_CTL)"
	first=$(rdmsr -c $((PERF_CTL + 1)))
	assert_between $((first + 1)) $((1 << 48)) $(($(rdmsr -c $((PERF_CTL + 1)))))
}

test_l3_misses_are_counted_in_the_domain_that_ran()
{
	local event=l3_misses misses

	need l3
	! has perfmonv2 || event=l3_lookup_state.l3_miss
	on_cpu0
	succeeds perf stat -x, -aA -e $event -- loop 64000000
	mapfile -t misses < <(cut -d, -f2 <<<"$err")
	assert_eq 2 ${#misses[@]}
	assert_between 1000000 1500000 "${misses[0]}"
	assert_between 0 200000 "${misses[1]}"
}

test_an_l3_event_without_masks_counts_nothing()
{
	need l3 msr
	set_knob /sys/module/msr/parameters/allow_writes on
	defer wrmsr 0xc001023a 0
	wrmsr 0xc001023b 0
	wrmsr 0xc001023a 0x400104
	taskset 1 loop 100000
	assert_eq 0 "$(rdmsr 0xc001023b)"
}

test_perf_gets_as_many_branches_as_cpuid_says()
{
	local depth

	need lbr
	depth=$(</sys/bus/event_source/devices/cpu/caps/branches)
	succeeds perf record -q --no-bpf-event -o "$tmp/data" -j any,u -c 100000 \
		-e instructions:u -- loop 150000
	succeeds perf script -i "$tmp/data" -F brstackoff
	assert_eq "$depth" "$(wc -w <<<"$out")"
	# Each is the loop's JNZ, predicted, back over a DEC of three bytes.
	out=$(xargs -n 1 <<<"$out" | sort -u)
	assert_match '^(0x[0-9a-f]+)/(0x[0-9a-f]+)/P/[^[:space:]]*$' "$out"
	assert_eq 3 $((BASH_REMATCH[1] - BASH_REMATCH[2]))
}

test_both_core_types_count()
{
	need hybrid
	taskset -pc $(($(nproc) - 1)) $BASHPID >/dev/null
	perf_count cpu_atom/instructions/u -- loop 1000000
	assert_eq 1000000 "$count"
	on_cpu0
	perf_count cpu_core/instructions/u -- loop 1000000
	assert_eq 1000000 "$count"
}

test_perf_follows_energy_across_a_wrap()
{
	need amd energy icount
	modprobe -q rapl || true
	modelctl power 1000
	defer modelctl power 1
	perf_count power/energy-pkg/ -a -I 200 --interval-count 5
	count=$(awk -F, '/Joules/ { sum += $2 } END { printf "%.0f", sum }' "$tmp/stat")
	assert_between 99000 110000 "$count"
}

# Where resctrl knows ABMC, it assigns counters; before, it reads by RMID.
test_resctrl_measures_bandwidth()
{
	local fs=/sys/fs/resctrl abmc=true group data

	need abmc resctrl disruptive
	[[ $(uname -r) != 6.* ]] || abmc=false
	group=$fs/mon_groups/loop data=$group/mon_data/mon_L3_00
	mount -t resctrl resctrl $fs
	defer umount $fs
	if $abmc; then
		echo mbm_event >$fs/info/L3_MON/mbm_assign_mode
		defer write_knob $fs/info/L3_MON/mbm_assign_mode default
	fi
	mkdir $group

	on_cpu0
	bash -c "echo \$\$ >$group/tasks && exec loop 102400000"
	# 127 and 84 lines in 1024 instructions, and those of exec and exit on top.
	assert_between 812800000 1050000000 "$(<$data/mbm_total_bytes)"
	assert_between 537600000 700000000 "$(<$data/mbm_local_bytes)"
	assert_eq 0 "$(<"${data%0}1/mbm_total_bytes")"
	if $abmc; then
		echo 'mbm_total_bytes:*=_' >$group/mbm_L3_assignments
		assert_eq Unassigned "$(<$data/mbm_total_bytes)"
	fi
}

test_absent_registers_fault()
{
	need msr
	exits 4 rdmsr 0x12345
	has perfmonv2 || exits 4 rdmsr 0xc0000301
	has savic || exits 4 rdmsr 0xc0010138
	has intel || exits 4 rdmsr 0x345
	has pmu || exits 4 rdmsr 0xc0010000
	# ABMC is off, if it is there at all.
	exits 4 rdmsr 0xc00003fd
}

test_a_trespass_is_laid_at_its_module()
{
	need l3 !perfmonv2 msr
	# Forget those of earlier tests, and of modules that lay at the same addresses.
	modelctl trespasses msr >/dev/null || true
	exits 4 taskset 1 rdmsr 0xc0000301
	exits 1 modelctl trespasses msr
	assert_match 'read MSR 0xc0000301' "$out"
	succeeds modelctl trespasses msr
}

test_the_chosen_access_faults_once()
{
	need amd msr
	succeeds modelctl fault $STORAGE 2
	succeeds rdmsr $STORAGE
	exits 4 rdmsr $STORAGE
	succeeds rdmsr $STORAGE
}

test_a_stuck_counter_counts_nothing()
{
	need pmu
	modelctl stick 0xfff
	defer modelctl stick 0
	perf_count instructions:u -- loop 1000
	assert_eq 0 "$count"
}

test_the_meter_counts_msr_accesses_and_instructions()
{
	local before after

	need icount !aperf msr
	read -ra before < <(modelctl meter)
	rdmsr -a $STORAGE
	loop 100000000
	read -ra after < <(modelctl meter)
	assert_between 100000000 115000000 $((after[0] - before[0]))
	assert_eq "$(nproc)" $((after[1] - before[1]))
}

test_hotplug_keeps_registers_and_suspend_resets_them()
{
	need amd !pmu msr smp disruptive
	set_knob /sys/module/msr/parameters/allow_writes on
	defer wrmsr -a $STORAGE 0
	wrmsr -a $STORAGE 0x10
	echo 0 >/sys/devices/system/cpu/cpu1/online
	echo 1 >/sys/devices/system/cpu/cpu1/online
	assert_eq 10 "$(rdmsr -p 1 $STORAGE)"
	echo mem >/sys/power/state
	assert_eq 0 "$(rdmsr -p 1 $STORAGE)"
}

run_tests "$@"
