#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Started by run. abi/AGE has the programs, the libraries and the module of that age.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/lib/test.sh"
# shellcheck source=selftests/lib/stat.sh
. lib/stat.sh
# shellcheck source=selftests/lib/export.sh
. lib/export.sh

readonly RELOAD='module is older than this program; reload it'

# load AGE
load()
{
	insmod "abi/$1/pmcx.ko"
	defer rmmod pmcx
}

# tour PROGRAM LIBRARY MODULE: their ages.
tour()
{
	load "$3"
	LD_BIND_NOW=1 LD_LIBRARY_PATH=abi/$2 "abi/$1/tour" >"$tmp/tour" 2>&1 ||
		fail "$(grep -vE '^ok|^# +(RUN|OK) ' "$tmp/tour")"
	assert_no_match SKIP "$(<"$tmp/tour")"
}

test_nothing_has_grown() { tour today today today; }
test_the_program_has_grown() { tour grown today today; }
test_the_library_has_grown() { tour today grown today; }
test_the_module_has_grown() { tour today today grown; }
test_the_program_and_the_library_have_grown() { tour grown grown today; }
test_the_program_and_the_module_have_grown() { tour grown today grown; }
test_the_library_and_the_module_have_grown() { tour today grown grown; }
test_everything_has_grown() { tour grown grown grown; }

# works COMMAND...: run it, and return whether it succeeded. If not, it must have given $excuse.
works()
{
	run "$@"
	((status)) || return 0
	[[ $status == 1 && ${excuse-} && $err =~ $excuse ]] || fail "failed without a clear error"
	return 1
}

check_counts()
{
	if works pmcx stat -x, -e branches:u,instructions:u -- loop 1000000; then
		assert_eq "$LOOP_BRANCHES 1000000" "$(value branches:u) $(value instructions:u)"
	fi
	if works pmcx stat -x, -A -C 2,3 -e branches:u,instructions:u -- taskset -c 3 loop 9000000; then
		assert_between 9000000 9500000 "$(value instructions:u "$(sed -n s/^CPU3,//p <<<"$err")")"
	fi
	if works "$examples/region-timer"; then
		assert_match ' 6000[0-9]{2} instructions$' "$out"
	fi
	if works "$examples/first-count"; then
		assert_match 'took [1-9][0-9]{3} instructions' "$out"
	fi
}

check_registers()
{
	set_knob /proc/sys/kernel/nmi_watchdog 0
	if works pmcx write -C 1,3 HWCR.CPB_DIS=1 -- pmcx rdmsr -a -f 25:25 0xc0010015; then
		assert_eq $'0\n1\n0\n1' "$out"
	fi
	if works "$examples/raw-pmc"; then
		assert_match '^600[0-9]{4} instructions; overflow status 0x1$' "$out"
	fi
}

check_policy()
{
	printf '%s\n' 'pmcx-policy 1' 'read APERF MPERF' 'write HWCR.CPB_DIS' >"$tmp/policy"
	works pmcx policy load "$tmp/policy" || return 0
	works pmcx policy show || return 0
	assert_eq 'APERF HWCR.CPB_DIS MPERF' "$(grep -oE '[AM]PERF|HWCR[^ ]*' <<<"$out" | sort | xargs)"
}

check_watch()
{
	works pmcx watch -x, -I 100 -n 1 -C 0 AMD_PKG_ENERGY_STATUS || return 0
	assert_match ',(99\.9|100\.0)[0-9]*,W,$' "$out"
}

check_samples()
{
	if works pmcx record -e instructions:u -c 50021 -- loop 1000500; then
		assert_match '^20 samples, 0 lost.* 20 +_start +loop$' "$out"
	fi
	if works "$examples/sample"; then
		assert_eq 12 "$(grep -cE '^[0-9]+ ns TID [0-9]+ CPU [0-3] IP 0x5' <<<"$out")"
	fi
}

# exported SERIES KIND: whether the last scrape has it. If not, KIND_error and the log give $excuse.
exported()
{
	[[ -z $(series "$1{") ]] || return 0
	[[ ${excuse-} ]] || fail "there is no $1"
	assert_match "$excuse" "$(series "$2_error{")"
	assert_match "$excuse" "$(<"$tmp/log")"
	return 1
}

check_export()
{
	new_cgroup job
	serve -e branches:u,instructions:u
	loop_in job 3000000
	scrape
	if exported cgroup_events_total event; then
		assert_between 3000000 $((3000000 + OVERHEAD)) "$(of_cgroup instructions:u /job)"
	fi
	if exported energy_joules_total register; then
		assert_eq 1 "$(sample register_up)"
	fi
}

check_requests()
{
	check_counts
	check_registers
	check_policy
}

check_streams()
{
	check_samples
	check_watch
	check_export
}

test_released_source_works_when_it_is_rebuilt()
{
	local examples=abi/rebuilt

	load today
	check_requests
	check_streams
	succeeds $examples/count-from-cxx
	assert_between 2000000 2000100 "$out"
}

# As after an upgrade, until the next boot.
test_with_the_released_module_programs_work_or_say_to_reload()
{
	local examples=abi/rebuilt excuse=$RELOAD

	load released
	exits 1 pmcx doctor
	assert_match 'FAIL +module +the loaded module is older.*next: sudo modprobe -r pmcx' "$out"
	check_requests
	check_streams
}

test_released_programs_work_or_say_that_they_are_too_old()
{
	local examples=abi/released excuse

	export PATH=$PWD/abi/released:$PATH LD_LIBRARY_PATH=$PWD/abi/released
	load today
	check_requests
	excuse='records need a newer libpmcx'
	check_streams
}

run_tests "$@"
