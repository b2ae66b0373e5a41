#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rig: 6.12/intel-uncore
#
# pmcx stat and pmcx export on more uncore boxes than one set has events.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/lib/test.sh"
# shellcheck source=selftests/lib/stat.sh
. lib/stat.sh
# shellcheck source=selftests/lib/export.sh
. lib/export.sh

# Over all boxes, the model gives these 63 and 94 counts for 1,024 instructions.
readonly EVENTS=cha/event=2,name=two/,cha/event=3,name=three/

setup()
{
	need root uncore model
}

test_stat_adds_up_two_events_on_56_boxes()
{
	succeeds taskset -c 0 pmcx stat -x, -C 3 -e $EVENTS -- taskset -c 3 loop 102400000
	assert_eq 2 "$(grep -c ',100\.00,,$' <<<"$err")"
	assert_near 6300000 "$(value two)" 3
	assert_near 9400000 "$(value three)" 3
}

test_export_has_a_series_for_each_box()
{
	serve -C 3 -e $EVENTS
	taskset -pc 0 "$server" >/dev/null
	taskset -pc 0 $BASHPID >/dev/null
	taskset -c 3 loop 1024000000
	scrape
	assert_eq '' "$(series event_error)"
	assert_eq 112 "$(series uncore_events_total | wc -l)"
	assert_near 63000000 "$(total 'uncore_events_total{event="two"')" 3
	assert_near 94000000 "$(total 'uncore_events_total{event="three"')" 3
}

run_tests "$@"
