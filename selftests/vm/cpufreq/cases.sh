#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Started by run, in a guest where cpufreq drives CPUs 0 and 1.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/lib/test.sh"
# shellcheck source=selftests/lib/registers.sh
. lib/registers.sh

readonly POLICY=/sys/devices/system/cpu/cpufreq/policy1

setup()
{
	modprobe -a msr acpi_cpufreq cpufreq_powersave
	write_knob $POLICY/scaling_governor schedutil
}

sudo()
{
	"$@"
}

# After work and rest, either of which moves a dynamic governor.
pstate_lasts()
{
	succeeds pmcx write -C 1 PSTATE_CTL=1 -- \
		sh -c 'taskset -c 1 loop 100000000; sleep 0.2; rdmsr -p 1 0xc0010062'
	assert_eq 1 "$out"
}

test_a_dynamic_governor_refuses_the_write_and_the_advice_works()
{
	refused 1 'PSTATE_CTL on CPU 1: cpufreq' pmcx write -C 1 PSTATE_CTL=1 --keep
	refused 1 'CPU 1: cpufreq.*; run: (.*)' pmcx write -C 1-2 PSTATE_CTL=1 -- echo ran
	assert_match 'run: (.*)' "$err"
	eval "${BASH_REMATCH[1]}"
	pstate_lasts
}

test_other_cpus_and_registers_can_be_written()
{
	succeeds pmcx write -C 2 PSTATE_CTL=1 -- rdmsr -p 2 0xc0010062
	assert_eq 1 "$out"
	succeeds pmcx write HWCR.CPB_DIS=1 -- rdmsr -p 1 -f 25:25 0xc0010015
	assert_eq 1 "$out"
}

test_a_governor_without_a_choice_leaves_the_value()
{
	set_knob $POLICY/scaling_max_freq 1500000
	wait_until grep -qx 1500000 $POLICY/scaling_max_freq
	taskset -c 1 loop 20000000
	pstate_lasts
}

test_a_change_of_governor_under_a_write_is_told()
{
	write_knob $POLICY/scaling_governor performance
	refused 1 'PSTATE_CTL did not keep its value' pmcx write -C 1 PSTATE_CTL=1 -- \
		sh -c "echo powersave >$POLICY/scaling_governor"
}

run_tests "$@"
