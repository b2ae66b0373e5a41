#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rig: 6.12/zen5-unknown
#
# pmcx stat on a CPU model that no table knows.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/lib/test.sh"
# shellcheck source=selftests/lib/stat.sh
. lib/stat.sh

test_generic_and_raw_events_count_and_other_names_are_refused()
{
	need model amd pmu
	exits 1 pmcx stat -e ex_ret_instr -- true
	assert_match "unknown event 'ex_ret_instr' on AuthenticAMD-27-1" "$err"

	count -e cycles:u,instructions:u,rc0:u,cpu/event=0x76/u -- loop 100000
	assert_eq '200000 100000 100000 200000' "$(cut -d, -f1 <<<"$err" | paste -sd' ')"
}

run_tests "$@"
