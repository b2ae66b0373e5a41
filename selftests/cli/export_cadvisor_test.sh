#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rig: 6.12/zen2
#
# cAdvisor's perf files in pmcx export.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/lib/test.sh"
# shellcheck source=selftests/lib/stat.sh
. lib/stat.sh
# shellcheck source=selftests/lib/export.sh
. lib/export.sh

setup()
{
	need root pmu amd l3 cgroup2
	l3=$(</sys/bus/event_source/devices/amd_l3/type)
}

# config STATUS TEXT: one scrape with that file, which may have escapes.
config()
{
	printf %b "$2" >"$tmp/perf.json"
	exits "$1" pmcx export --once --cadvisor-config "$tmp/perf.json"
}

# custom TYPE CONFIG NAME
custom()
{
	printf '{"type": %s, "config": ["%s"], "name": "%s"}' "$@"
}

refused()
{
	config 1 "$1"
	assert_match "^pmcx: [^ ]*/perf.json: $2" "$err"
	assert_eq '' "$out"
}

test_groups_and_custom_events_count()
{
	cat >"$tmp/perf.json" <<-END
		{"core": {"events": [["instructions", "retired"], ["instructions", "tocks"], "moves"],
		 "custom_events": [$(custom 4 0x5300c0 retired), $(custom 1 4 moves),
		                   $(custom 0 0 tocks)]}}
	END
	serve --cadvisor-config "$tmp/perf.json"
	new_cgroup job
	loop_in job 20000000
	scrape
	assert_between 20000000 21000000 "$(of_cgroup instructions /job)"
	assert_near "$(of_cgroup instructions /job)" "$(of_cgroup retired /job)" 1
	! has model || assert_near $((2 * $(of_cgroup retired /job))) "$(of_cgroup tocks /job)" 1
	assert_eq 11 "$(up moves)"
}

test_a_custom_l3_event_counts_wherever_it_stands()
{
	local listed='"events": ["l3_misses"]' defined file

	defined="\"custom_events\": [$(custom "$l3" 0x104 l3_misses)]"
	for file in "$listed, $defined" "$defined" "\"core\": {$listed, $defined}" \
		"\"uncore\": {$defined, $listed}" "\"uncore\": {$defined}" \
		"\"core\": {$listed}, \"uncore\": {$defined}"; do
		config 0 "{$file}"
		assert_eq 1 "$(up l3_misses)"
		assert_match '[1-9]' "$(sample 'uncore_events_total{event="l3_misses",pmu="amd_l3"')"
	done
}

test_a_prefix_stands_for_the_type()
{
	config 0 '{"uncore": {"custom_events": [{"config": ["0x104"], "name": "amd_l3/lost"}]}}'
	assert_eq 1 "$(sample 'event_up{event="amd_l3/lost",pmu="amd_l3"')"
	config 1 '{"uncore": {"custom_events": [{"config": ["0x1"], "name": "lost"}]}}'
	assert_down lost 'needs a .*type'
}

test_a_stale_type_says_what_to_change()
{
	local type

	for type in 4 "$(</sys/bus/event_source/devices/amd_df/type)" 999; do
		config 0 "{\"events\": [\"cycles\"],
			\"custom_events\": [$(custom "$type" 0x104 l3_misses)]}"
		assert_down l3_misses "amd_l3, whose type is now $l3 and not $type; change"
		assert_eq 11 "$(up cycles)"
	done
	config 1 "{\"custom_events\": [$(custom 999 0x104 mine)]}"
	assert_down mine 'no PMU has type 999'
}

test_bits_that_the_unit_lacks_are_refused()
{
	config 1 "{\"custom_events\": [$(custom 4 0x0300c00000400104 mine)]}"
	assert_down mine 'no config bits'
}

test_files_as_people_save_them()
{
	local clean file

	config 0 "{\"core\": {\"events\": [\"x\"], \"custom_events\": [$(custom 4 0xc0 x)]}}\n"
	clean=$(series event_up)
	for file in \
		'\xef\xbb\xbf{\r\n\t"core": {"events": ["x"],\r\n\r\n"custom_events": [EVENT]}}\r\n' \
		'{"Core": {"EVENTS": ["X"], "Custom_Events": [{"Type": 4, "Config": ["0XC0"],
		  "Name": " x "}]}, "uncore": null}' \
		'{"events": [["x"]], "interval": "1s", "custom_events": [{"type": "4", "config": 192,
		  "name": "x"}]}'; do
		config 0 "${file/EVENT]/$(custom 4 0xc0 x)]}"
		assert_eq "$clean" "$(series event_up)"
	done
	assert_match 'ignoring the unknown key "interval"' "$err"
}

test_a_bad_file_gives_the_place_and_the_cause()
{
	refused '' 'line 1'
	refused '{\n"events": ["cycles",]\n}' 'line 2'
	refused '\xff\xfe{\0}\0' '.*save it as UTF-8'
	refused '{"events": ["a"], "events": ["b"]}' 'line 1: duplicate'
	refused '["cycles"]' 'the top level: expected an object'
	refused '{"core": {}}' 'it has no event'
	refused '{"core": {"events": "cycles"}}' 'core.events: expected a list'
	refused '{"core": {"events": ["cycles", [4]]}}' 'core.events\[1\]: .*name'
	refused "{\"custom_events\": [$(custom 4 c0 x)]}" 'custom_events\[0\]: .*"config"'
	refused "{\"custom_events\": [$(custom -4 1 x)]}" 'custom_events\[0\]: .*"type"'
	refused "{\"custom_events\": [$(custom 4 1 x), $(custom 4 2 x)]}" '.*\[1\]: an earlier'
	refused "{\"events\": [$(printf '"e%d",' {1..256}) \"last\"]}" '.*limit of 256 events'
	exits 1 pmcx export --once --cadvisor-config /dev/zero
	assert_match 'limit of 1 MiB' "$err"
	exits 2 pmcx export --once -e cycles --cadvisor-config "$tmp/perf.json"
}

run_tests "$@"
