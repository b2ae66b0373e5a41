#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rig: 6.1/zen2 6.12/zen5 7.3/zen5
#
# pmcx bandwidth.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/lib/test.sh"
# shellcheck source=selftests/lib/registers.sh
. lib/registers.sh

readonly CPUS=/sys/devices/system/cpu

# The most instructions that a domain retires to start a loop, end it, and serve its timers.
KERNEL=1500000
# The kernel with fault injection also has KASAN and lockdep.
! has faults || KERNEL=7000000

setup()
{
	need root
	taskset -pc 0 $BASHPID
}

test_a_cpu_without_abmc_says_so()
{
	need !abmc
	refused 1 'no ABMC' pmcx bandwidth -- echo ran
}

# field CPUS FILTER: of that domain's line in $out.
field()
{
	jq -c --arg cpus "$1" "select(.cpus == \$cpus) | $2" <<<"$out"
}

# On the model, 1,024 instructions move 64 lines by local reads, 32 by remote ones, and so on.
# assert_instructions N CPUS [SCALE]: that domain's local reads are those of N and a little kernel.
assert_instructions()
{
	assert_between "$1" $(($1 + KERNEL)) \
		"$(field "$2" ".local_reads * .time / 4 / ${3-1} | round")"
}

test_a_known_loop_gives_its_bytes_in_its_own_domain()
{
	need abmc model disruptive
	succeeds pmcx bandwidth --json -- taskset -c 3 loop 100000000
	assert_instructions 100000000 2-3
	assert_between 0 $((3 * KERNEL)) "$(field 0-1 '.local_reads * .time / 4 | round')"
	# shellcheck disable=SC2016 # for jq
	assert_eq '[6400,3200,600,1600,800,100,12700]' \
		"$(field 2-3 '.write_backs as $one | [del(.time, .cpus)[] / $one * 100 | round]')"
}

# Each loop is 0.3 turns of 44 bits. The timers of forty idle seconds add a little.
test_a_long_command_outlasts_the_counters_wrap()
{
	need abmc model disruptive '!faults'
	defer modelctl traffic 1
	modelctl traffic $((1 << 21))
	succeeds pmcx bandwidth --json -- \
		sh -c 'for i in 1 2 3 4; do taskset -c 3 loop 40000000; sleep 10; done'
	KERNEL=$((16 * KERNEL)) assert_instructions 160000000 2-3 $((1 << 21))
}

test_the_assignment_need_not_read_back()
{
	need abmc msr model disruptive
	expect_kernel_log 'msr: '
	defer modelctl blind 0
	modelctl blind 1
	succeeds pmcx bandwidth --json -- taskset -c 3 loop 20000000
	assert_instructions 20000000 2-3

	# Then only the count shows that someone else has assigned the counter again.
	succeeds pmcx bandwidth --json -- sh -c 'taskset -c 3 loop 50000000; sleep 11
		wrmsr -p 3 0xc00003fd 0xc000000000000001
		wrmsr -p 3 0xc8d 0x80000001; rdmsr -p 3 0xc8e >/dev/null'
	assert_eq '[null,null,["overwritten"]]' "$(field 2-3 '[.local_reads, .total, .marks]')"
}

test_a_suspend_is_marked_and_counting_goes_on()
{
	need abmc model disruptive
	succeeds pmcx bandwidth -- sh -c 'echo mem >/sys/power/state'
	assert_match 'unavailable  0-1  \[suspended\].*unavailable  2-3  \[suspended\]$' "$out"

	(sleep 1; echo mem >/sys/power/state) &
	succeeds pmcx bandwidth --json -I 4000 -n 2
	wait $!
	assert_eq '["null",["suspended"]] ["number",null]' \
		"$(field 2-3 '[(.total | type), .marks]' | paste -sd ' ')"
}

test_a_cpu_that_goes_offline_marks_its_own_domain()
{
	need abmc msr model disruptive
	defer write_knob $CPUS/cpu2/online 1
	defer write_knob $CPUS/cpu3/online 1
	succeeds pmcx bandwidth --json -- sh -c "echo 0 >$CPUS/cpu3/online"
	assert_eq '["number",["cpu-offline"]]' "$(field 2-3 '[(.total | type), .marks]')"
	write_knob $CPUS/cpu3/online 1

	# The counters were assigned through CPU 2.
	succeeds pmcx bandwidth --json -- sh -c "echo 0 >$CPUS/cpu2/online"
	assert_eq '[null,["cpu-offline"]]' "$(field 2-3 '[.total, .marks]')"
	assert_eq '["number",null]' "$(field 0-1 '[(.total | type), .marks]')"
	write_knob $CPUS/cpu2/online 1
	assert_eq 0 "$(rdmsr_each 0xc00003ff | sort -u)"
}

test_a_domain_that_comes_online_is_counted_and_marked()
{
	need abmc model disruptive
	set_knob $CPUS/cpu2/online 0
	set_knob $CPUS/cpu3/online 0
	succeeds pmcx bandwidth --json -- \
		sh -c "echo 1 >$CPUS/cpu3/online; sleep 0.1; taskset -c 3 loop 50000000"
	assert_instructions 50000000 3
	assert_eq '["cpu-offline"]' "$(field 3 .marks)"
}

test_a_cpu_that_another_moves_to_its_own_group_gives_no_number()
{
	need abmc msr disruptive
	expect_kernel_log 'msr: '
	exits 1 pmcx bandwidth --json -- wrmsr -p 3 0xc8f 5
	assert_eq '' "$out"
	assert_match 'PQR_ASSOC on CPU 3: something else changed' "$err"
}

test_intervals_follow_each_other_and_all_is_put_back()
{
	need abmc msr disruptive
	succeeds pmcx bandwidth -I 20 -n 3
	assert_eq 3 "$(grep -cE '^ +0\.[0-9]+ s( +[0-9]+\.[0-9]){7}  0\b' <<<"$out")"
	assert_eq 0 "$(rdmsr -a 0xc00003ff | sort -u)"
}

test_a_counter_without_data_is_no_number()
{
	need abmc msr model disruptive
	expect_kernel_log 'msr: '
	set -- -- wrmsr -p 1 0xc00003fd 0x8001000000000002
	succeeds pmcx bandwidth "$@"
	assert_match ' s +[0-9.]+ unavailable( +[0-9.]+){4} unavailable  0-1' "$out"
	succeeds pmcx bandwidth --json "$@"
	assert_match '"remote_reads":null,.*"total":null' "$out"
}

test_a_counter_that_another_resets_gives_no_number()
{
	need abmc msr disruptive
	expect_kernel_log 'msr: '
	exits 1 pmcx bandwidth --json -- wrmsr 0xc00003fd 0xc000000000000001
	assert_eq '' "$out"
	assert_match 'something else changed' "$err"
}

test_it_holds_the_lease()
{
	need abmc disruptive
	exits 1 pmcx bandwidth -- sh -c 'pmcx info && pmcx bandwidth -n 1'
	assert_match 'Holders +PID ([0-9]+): the QoS lease' "$out"
	assert_match "held by PID ${BASH_REMATCH[1]}" "$err"
}

test_it_yields_to_resctrl()
{
	need abmc resctrl msr disruptive
	defer umount /sys/fs/resctrl
	exits 1 pmcx bandwidth --json -- mount -t resctrl resctrl /sys/fs/resctrl
	assert_eq '' "$out"
	assert_eq 0 "$(rdmsr_each 0xc00003ff | sort -u)"
	refused 1 'umount /sys/fs/resctrl' pmcx bandwidth -n 1
	umount /sys/fs/resctrl

	# The command runs to its end all the same.
	exits 1 pmcx bandwidth --json -- \
		sh -c 'mount -t resctrl resctrl /sys/fs/resctrl; sleep 11; echo ended'
	assert_eq ended "$out"
	assert_match 'umount /sys/fs/resctrl' "$err"
}

test_a_user_needs_the_rules_of_the_sample_policy()
{
	need abmc disruptive
	refused 1 L3_QOS_EXT_CFG as_user pmcx bandwidth -- echo ran
	site_policy "$(sed -n 's/^#\(.* QM_\)/\1/p' data/policy.sample)"
	succeeds as_user pmcx bandwidth -- true
}

run_tests "$@"
