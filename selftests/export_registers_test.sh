#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rig: 6.12/zen5,intel
#
# Energy and other registers in pmcx export.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/lib/test.sh"
# shellcheck source=selftests/lib/stat.sh
. lib/stat.sh
# shellcheck source=selftests/lib/export.sh
. lib/export.sh

readonly PACKAGE='energy_joules_total{zone="package",domain="0"}'

setup()
{
	need root energy
}

joules()
{
	scrape
	sample "$PACKAGE" | cut -d. -f1
}

has_used()
{
	(($(joules) >= $1))
}

test_energy_keeps_every_wrap()
{
	need icount
	defer modelctl power 1
	modelctl power 1000
	serve
	# Several wraps at 100 kW. Sleeping takes no time here.
	sleep 10
	assert_between 980000 1080000 "$(joules)"
}

test_energy_follows_the_site_policy_and_never_falls()
{
	local before

	need disruptive
	serve_with +perfmon
	assert_eq '' "$(joules)"
	assert_match 'site policy: read .*PKG_ENERGY_STATUS' "$(series register_error)"

	site_policy 'read *ENERGY_STATUS *RAPL_POWER_UNIT'
	wait_until has_used 50
	before=$(joules)
	pmcx policy reset
	assert_eq '' "$(joules)"
	assert_match '^0' "$(sample register_up)"

	site_policy 'read *ENERGY_STATUS *RAPL_POWER_UNIT'
	has_used "$before"
}

test_intel_has_more_zones()
{
	need intel model
	once
	assert_eq 2 "$(series 'energy_joules_total{zone="dram"' | wc -l)"
}

has_advanced()
{
	scrape
	(($(sample 'register_counts_total{register="APERF",domain="1"}') >= 2000000))
}

test_a_counting_register_is_a_total()
{
	need aperf smp
	serve -r aperf
	taskset -c 1 loop 2000000
	wait_until has_advanced
}

test_a_field_is_a_gauge()
{
	need amd disruptive
	succeeds pmcx write -C 1 HWCR.CPB_DIS=1 -- pmcx export --once -r hwcr.cpb_dis
	assert_eq 0 "$(sample 'register_value{register="HWCR.CPB_DIS",domain="0"}')"
	assert_eq 1 "$(sample 'register_value{register="HWCR.CPB_DIS",domain="1"}')"
}

test_a_refused_register_has_only_a_status()
{
	once -r LSTAR
	assert_eq 0 "$(sample 'register_up{register="LSTAR"}')"
	assert_match forbidden "$(series 'register_error{register="LSTAR"')"
	assert_eq '' "$(series register_value)"
	exits 2 pmcx export --once -r APREF
	assert_match 'did you mean APERF' "$err"
}

run_tests "$@"
