#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rig: 6.1/zen2 6.12/zen5,none
#
# The helpers that the other tests rely on.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/lib/test.sh"

test_loop_refuses_what_it_cannot_count()
{
	succeeds loop 100
	exits 2 loop 10
	exits 2 loop 1e6
	exits 2 loop
}

test_loop_retires_what_it_is_asked_to()
{
	local n

	need pmu perf
	for n in 100 1000001; do
		succeeds perf stat -x, -e instructions:u loop $n
		assert_count $n "$(awk -F, '{ sum += $1 } END { print sum }' <<<"$err")"
	done
}

test_a_plain_user_keeps_only_the_capabilities_named()
{
	need root
	succeeds as_user +perfmon grep CapEff /proc/self/status
	assert_match '\s0000004000000000$' "$out"
	succeeds as_user test -w /dev/pmcx
	exits 1 as_outsider test -r /dev/pmcx
}

run_tests "$@"
