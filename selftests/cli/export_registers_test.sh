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
# shellcheck source=selftests/lib/topology.sh
. lib/topology.sh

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

# In hundredths of a second.
uptime()
{
	local seconds

	read -r seconds _ </proc/uptime
	echo "${seconds/./}"
}

test_energy_keeps_every_wrap()
{
	local before from to used

	need icount
	defer modelctl power 1
	modelctl power 1000
	serve
	from=$(uptime) before=$(joules)
	# Several wraps at 100 kW. Sleeping takes no time here.
	sleep 10
	used=$(($(joules) - before)) to=$(uptime)
	# The module reads every 100 ms, so the total grows by steps of 10,000 J.
	assert_between 1000000 $(((to - from + 11) * 1000)) $((used + 100))
	assert_between 0 200 $(((used + 100) % 10000))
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
	scrape
	assert_eq 1 "$(sample 'register_mark' | sort -u)"
	assert_match 'mark="missed"' "$(series register_mark)"
}

test_intel_has_more_zones()
{
	need intel model
	once
	assert_eq 2 "$(series 'energy_joules_total{zone="dram"' | wc -l)"
}

aperf()
{
	sleep 0.11
	scrape
	sample 'register_counts_total{register="APERF",domain="1"}'
}

test_a_counting_register_is_a_total()
{
	local before

	need aperf smp model
	taskset -pc 0 $BASHPID >/dev/null
	serve -r aperf
	before=$(aperf)
	taskset -c 1 loop 50000000
	# Two cycles an instruction. The rest is the kernel's.
	assert_between 100000000 104000000 $(($(aperf) - before))
	assert_eq '' "$(series register_mark)"
}

test_the_field_of_a_counter_is_the_counter()
{
	local energy=PKG_ENERGY_STATUS

	need aperf
	if has amd; then
		energy=AMD_$energy
	fi
	once -r $energy.ENERGY -r APERF.COUNT
	assert_eq '' "$(series register_value)"
	assert_eq 1 "$(series "$PACKAGE" | wc -l)"
	assert_eq 1 "$(series 'register_counts_total{register="APERF",domain="0"}' | wc -l)"
}

test_a_counter_that_perf_may_reload_has_no_total()
{
	need amd pmu
	once -r PERF_CTR0
	assert_eq '' "$(series register_counts_total)"
	assert_eq 0 "$(sample 'register_up{register="PERF_CTR0"}')"
	assert_match 'perf reloads' "$(series 'register_error{register="PERF_CTR0"')"
}

test_a_total_that_lacks_time_is_marked()
{
	need aperf smp disruptive
	serve -r APERF
	set_knob /sys/devices/system/cpu/cpu1/online 0
	write_knob /sys/devices/system/cpu/cpu1/online 1
	sleep 0.2
	scrape
	assert_eq 1 "$(sample 'register_up{register="APERF"}')"
	assert_eq 'pmcx_register_mark{register="APERF",mark="cpu-offline"} 1' \
		"$(series register_mark)"
	scrape
	assert_eq '' "$(series register_mark)"
}

test_cpus_that_come_online_get_their_series()
{
	local cpu packages before from to used

	need aperf disruptive model
	packages=$(sort -u /sys/devices/system/cpu/cpu*/topology/physical_package_id | wc -l)
	for cpu in 2 3; do
		set_knob /sys/devices/system/cpu/cpu$cpu/online 0
	done
	serve -r APERF
	sleep 1
	from=$(uptime) before=$(joules)
	assert_eq 2 "$(series register_counts_total | wc -l)"
	assert_eq '' "$(series register_mark)"

	to=$(uptime)
	for cpu in 3 2; do
		write_knob /sys/devices/system/cpu/cpu$cpu/online 1
		scrape
	done
	assert_eq 4 "$(series register_counts_total | wc -l)"
	assert_eq "$packages" "$(series 'energy_joules_total{zone="package"' | wc -l)"
	assert_eq 1 "$(sample 'register_mark{register="APERF",mark="cpu-offline"}')"

	# The first package's total goes on, by a joule in each hundredth of a second.
	to=$(($(uptime) - to)) used=$(($(joules) - before))
	assert_between $((to - 12)) $(($(uptime) - from + 12)) $used
}

test_energy_has_a_series_for_each_of_intels_dies()
{
	need intel model
	succeeds with_a_die_for_each_cpu pmcx export --once
	assert_eq 4 "$(series 'energy_joules_total{zone="package"' | wc -l)"
}

test_a_hidden_topology_does_not_multiply_energy()
{
	succeeds without_topology pmcx export --once
	assert_eq '' "$(series energy_joules_total)"
	assert_eq 0 "$(sample register_up | sort -u)"
	assert_match 'cannot tell which CPUs share' "$(series register_error)"
	succeeds without_topology pmcx export --once -C 0
	assert_eq 1 "$(series "$PACKAGE" | wc -l)"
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
