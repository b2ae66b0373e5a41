#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rig: 6.12/intel,skylake,intel-model62,zen2
# rig: 6.12/none cpus=1 append=clearcpuid=440
#
# Registers that mean something else on older CPUs. Feature 440 is AMD_SSBD, which came
# with Zen 2.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/lib/test.sh"
# shellcheck source=selftests/lib/registers.sh
. lib/registers.sh

setup()
{
	need root model disruptive
}

test_uncore_selects_open_only_where_they_are_that()
{
	local kept='write 0xd10 mask 0xff
write 0xd93 mask 0xff
write 0xdd0 mask 0xff'

	need intel
	defer pmcx policy reset
	printf '%s 0xff\n' 0xd10 0xd93 0xdd0 >"$tmp/list"
	succeeds pmcx policy load "$tmp/list"
	if ! grep -qE '^model\s*: 62$' /proc/cpuinfo; then
		assert_eq $'pmcx-policy 1\nwrite L2_CBM0 mask 0xff' "$(pmcx policy show)"
		refused 1 'PASID: forbidden' pmcx read -C 0 0xd93
		succeeds pmcx policy check "$tmp/list"
		assert_match 'LBR_INFO_16: left out.*older Intel CPUs .* keep the rule' "$out"
		return
	fi

	assert_eq '' "$err"
	assert_eq "pmcx-policy 1"$'\n'"$kept" "$(pmcx policy show)"
	assert_eq "$kept" "$(for msr in 0xd10 0xd93 0xdd0; do as_user pmcx policy query $msr; done)"
	refused 1 'LBR_NHM_FROM0: forbidden' pmcx read -C 0 0x680

	# A name never leads to the other register.
	refused 2 'PASID: absent on this CPU' pmcx read PASID
	site_policy 'read TSC PASID' 'write L2_CBM* L2_CBM0.WAYS' 'write L2_CBM1 mask 1'
	assert_eq $'pmcx-policy 1\nread TSC' "$(pmcx policy show)"
}

# Servers from Haswell to Ice Lake count it in another unit than the one that they report.
test_memory_draws_the_same_power_in_either_unit()
{
	need intel icount
	succeeds pmcx watch --json -n 1 -C 0 DRAM_ENERGY_STATUS
	assert_eq 2000 "$(jq '.rate * 100 | round' <<<"$out")"
}

test_the_bit_that_stops_store_bypass_is_the_kernels()
{
	local bit=(pmcx write -C 0 0xc0011020.10=1 -- true)

	need amd
	site_policy 'write 0xc0011020'
	succeeds pmcx write -C 0 0xc0011020.54=1 -- true
	if grep -q clearcpuid=440 /proc/cmdline; then
		refused 1 'bits 0x400 are outside' "${bit[@]}"
	else
		succeeds "${bit[@]}"
	fi
}

run_tests "$@"
