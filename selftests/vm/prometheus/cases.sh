#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# On the host, while run has PROMETHEUS scrape the GUESTS. TOP is the checkout.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/lib/test.sh"

get()
{
	curl -sS --fail --noproxy '*' --max-time 10 "$@"
}

# query PROMQL [LABEL]: that label of each result, or else its value to three places.
query()
{
	get "$PROMETHEUS/api/v1/query" --data-urlencode "query=$1" | jq -r --arg name "${2-}" '
		[.data.result[] | .metric[$name] // (.value[1] | tonumber * 1000 | round / 1000)] |
		sort | join(" ")'
}

# answers RESULT PROMQL [LABEL]: in time for the guests to boot on a busy host.
answers()
{
	local deadline=$((SECONDS + 90))

	until run query "${@:2}" && [[ $out == "$1" ]]; do
		((SECONDS < deadline)) || fail "expected '$1'"
		sleep 0.5
	done
}

test_both_guests_are_scraped()
{
	answers '1 1' up
}

test_instructions_per_cycle_by_container()
{
	answers '/pod/db /pod/db /pod/web /pod/web' \
		'id:pmcx_instructions_per_cycle:rate5m{id=~"/pod/.*|/idle"}' id
	answers '0.5 0.5' 'id:pmcx_instructions_per_cycle:rate5m{id="/pod/web"}'
	answers '0.5 0.5' instance:pmcx_instructions_per_cycle:rate5m
}

test_a_pod_is_the_sum_of_its_containers()
{
	answers '0 0 0 0' 'pmcx_cgroup_events_total{id="/pod"} - on (instance, event)
		sum by (instance, event) (pmcx_cgroup_events_total{id=~"/pod/.*"} > 0)'
}

test_l3_miss_ratio_by_domain()
{
	answers '0.25 0.25 0.25 0.25' 'round(domain:pmcx_l3_miss_ratio:rate5m, 0.01)'
}

test_an_odd_name_comes_through()
{
	answers '/q"uo\te /q"uo\te' 'pmcx_cgroup_events_total{event="cycles",id=~"/q.*"}' id
}

test_an_unknown_event_can_raise_an_alert()
{
	answers 'no_such_event no_such_event' 'pmcx_event_up == 0' event
}

test_promtool_finds_nothing_in_a_scrape()
{
	local guest

	for guest in $GUESTS; do
		get "$guest/metrics" >"$tmp/page"
		grep -q ^pmcx_energy_joules_total "$tmp/page"
		succeeds promtool check metrics <"$tmp/page"
		assert_eq '' "$out$err"
	done
}

test_the_rules_keep_parents_apart_and_leave_out_gaps()
{
	succeeds promtool test rules "$TOP/selftests/vm/prometheus/rules_test.yml"
}

run_tests "$@"
