#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rig: 6.1/zen2 6.12/zen5,intel

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/lib/test.sh"
# shellcheck source=selftests/lib/docs.sh
. lib/docs.sh

setup()
{
	need root model icount energy aperf
	package=PKG_ENERGY_STATUS
	if has amd; then
		package=AMD_$package
	fi
}

# rates REGISTER: the distinct rates in $out, to three digits.
rates()
{
	awk -F, -v name="$1" '$3 == name { printf "%.3g %s\n", $6, $7 }' <<<"$out" | sort -u
}

test_energy_is_shown_in_watts_once_for_each_package()
{
	local packages

	packages=$(sort -u /sys/devices/system/cpu/cpu*/topology/physical_package_id | wc -l)
	succeeds pmcx watch --csv -I 500 -n 2 "$package"
	assert_match '^time,cpu,register,value,total,rate,unit,note
0\.(499|50)[0-9]+,0,' "$out"
	assert_eq $((1 + 2 * packages)) "$(wc -l <<<"$out")"
	assert_eq "100 W" "$(rates "$package")"
}

test_watts_are_right_across_several_wraps()
{
	need amd
	defer modelctl power 1
	modelctl power 1000
	succeeds pmcx watch -x, -I 2000 -n 2 "$package"
	assert_eq "1e+05 W" "$(rates "$package")"
	assert_between 399000 401000 "$(tail -1 <<<"$out" | cut -d, -f5 | cut -d. -f1)"
}

test_aperf_and_mperf_give_the_frequency()
{
	succeeds pmcx watch --json -I 100 -n 2 -C 0,2 aperf IA32_MPERF
	assert_eq '[0,2,0,2]' "$(jq -cs 'map(select(.unit == "MHz").cpu)' <<<"$out")"
	assert_eq '[20]' \
		"$(jq -cs 'map(select(.unit == "MHz").rate / 100 | round) | unique' <<<"$out")"
}

test_a_field_that_does_not_count_has_no_rate()
{
	need amd
	succeeds as_user pmcx watch --json -I 0.1 -n 3 -C 1 AMD_RAPL_POWER_UNIT.ENERGY
	assert_eq '{"cpu":1,"register":"AMD_RAPL_POWER_UNIT.ENERGY","value":"0x10"}' \
		"$(jq -c 'select(.value) | del(.time)' <<<"$out" | uniq)"
}

has_line()
{
	grep -q "$1" "$tmp/rows"
}

test_a_cpu_that_goes_offline_is_marked()
{
	need disruptive smp
	pmcx watch --csv -I 50 -C 0,1 MPERF >"$tmp/rows" &
	defer kill $!
	wait_until has_line ',1,MPERF,0x'
	set_knob /sys/devices/system/cpu/cpu1/online 0
	wait_until has_line ',1,MPERF,,,,,offline$'
	write_knob /sys/devices/system/cpu/cpu1/online 1
	wait_until has_line ',1,MPERF,0x[0-9a-f]*,[0-9]*,,/s,gap$'
	assert_no_match 'gap|offline' "$(grep ',0,MPERF' "$tmp/rows")"
}

test_an_interrupt_ends_it_cleanly()
{
	pmcx watch -I 5 -C 0 MPERF >"$tmp/rows" &
	wait_until has_line MPERF
	kill -INT $!
	wait $!
}

test_refusals_and_wrong_usage_are_explained()
{
	exits 1 as_user pmcx watch "$package"
	assert_match "$package" "$err"
	assert_eq "" "$out"
	exits 1 pmcx watch LSTAR
	assert_match forbidden "$err"
	exits 2 pmcx watch
	exits 2 pmcx watch APREF
	exits 2 pmcx watch -I 0.09 APERF
	exits 2 pmcx watch -I 1s APERF
	exits 2 pmcx watch -I nan APERF
}

test_the_docs_examples_run()
{
	need amd
	run_doc watch.md "Power and frequency"
	run_doc watch.md "Output for programs"
}

run_tests "$@"
