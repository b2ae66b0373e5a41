# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # test.sh sets $tmp and $err
#
# For tests of the commands on registers. Source it after lib/test.sh.

# policy_file LINE...: write $tmp/policy, with its header.
policy_file()
{
	printf '%s\n' 'pmcx-policy 1' "$@" >"$tmp/policy"
}

# site_policy LINE...: load those until the case ends.
site_policy()
{
	policy_file "$@"
	defer pmcx policy reset
	succeeds pmcx policy load "$tmp/policy"
}

# refused STATUS REGEX COMMAND...: it fails with that message and no output.
refused()
{
	exits "$1" "${@:3}"
	assert_match "$2" "$err"
	assert_eq '' "$out"
}

# rdmsr_each ARGUMENT...: by msr.ko, for the rig's CPUs. rdmsr -a goes by the age
# of the files in /dev/cpu, which hotplug changes.
rdmsr_each()
{
	local cpu

	for cpu in 0 1 2 3; do
		rdmsr -p $cpu "$@"
	done
}

# boost_bits: HWCR.CPB_DIS of each CPU, as in 0100.
boost_bits()
{
	rdmsr_each -f 25:25 0xc0010015 | tr -d '\n'
}
