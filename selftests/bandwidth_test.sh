#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rig: 6.1/zen2 6.12/zen5 7.3/zen5
#
# pmcx bandwidth.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/lib/test.sh"
# shellcheck source=selftests/lib/registers.sh
. lib/registers.sh

setup()
{
	need root
}

test_a_cpu_without_abmc_says_so()
{
	need !abmc
	refused 1 'no ABMC' pmcx bandwidth -- echo ran
}

# On the model, 1,024 instructions move 64 lines by local reads, 32 by remote ones, and so on.
test_a_known_loop_gives_its_bytes_in_its_own_domain()
{
	local bytes

	need abmc model disruptive
	succeeds taskset -c 3 pmcx bandwidth --json -- loop 51200000
	read -ra bytes < <(jq -r '.time as $t | del(.time, .cpus)[] * $t / 3.2e6 * 100 | floor' \
		<<<"$out" | paste -sd ' ')
	assert_between 0 600 "${bytes[6]}"
	assert_between 6400 7700 "${bytes[7]}"
	assert_eq '[64,32,6,16,8,1,127]' "$(jq -c 'select(.cpus == "2-3") |
		.write_backs as $one | [del(.time, .cpus)[] / $one | round]' <<<"$out")"
}

test_intervals_follow_each_other_and_all_is_put_back()
{
	need abmc msr disruptive
	succeeds pmcx bandwidth -I 20 -n 3
	assert_eq 3 "$(grep -cE '^ +0\.[0-9]+ s( +[0-9]+\.[0-9]){7}  0\b' <<<"$out")"
	assert_eq 0 "$(rdmsr -a 0xc00003ff | sort -u)"
}

test_a_counter_without_data_is_no_number()
{
	need abmc model disruptive
	policy_file 'write L3_QOS_* QM_EVTSEL PQR_ASSOC' 'read QM_CTR'
	set -- -- pmcx write -C 0 L3_QOS_ABMC_CFG=0x8001000000000002
	succeeds pmcx run --policy "$tmp/policy" -- pmcx bandwidth "$@"
	assert_match ' s +[0-9.]+ unavailable( +[0-9.]+){4} unavailable  0-1' "$out"
	succeeds pmcx run --policy "$tmp/policy" -- pmcx bandwidth --json "$@"
	assert_match '"remote_reads":null,.*"total":null' "$out"
}

test_a_counter_that_another_resets_gives_no_number()
{
	need abmc msr disruptive
	expect_kernel_log 'msr: '
	exits 1 pmcx bandwidth --json -- wrmsr 0xc00003fd 0xc000000000000001
	assert_eq '' "$out"
	assert_match 'something else changed' "$err"
}

test_it_holds_the_lease()
{
	need abmc disruptive
	exits 1 pmcx bandwidth -- sh -c 'pmcx info && pmcx bandwidth -n 1'
	assert_match 'Holders +PID ([0-9]+): the QoS lease' "$out"
	assert_match "held by PID ${BASH_REMATCH[1]}" "$err"
}

test_it_yields_to_resctrl()
{
	need abmc resctrl msr disruptive
	# The lease ends without a write.
	expect_kernel_log 'msr: '
	defer wrmsr -a 0xc00003ff 0
	defer umount /sys/fs/resctrl
	exits 1 pmcx bandwidth --json -- mount -t resctrl resctrl /sys/fs/resctrl
	assert_eq '' "$out"
	refused 1 'umount /sys/fs/resctrl' pmcx bandwidth -n 1
}

test_a_user_needs_the_entries_of_the_sample_policy()
{
	need abmc disruptive
	refused 1 L3_QOS_EXT_CFG as_user pmcx bandwidth -- echo ran
	site_policy "$(sed -n 's/^#\(.* QM_\)/\1/p' data/policy.sample)"
	succeeds as_user pmcx bandwidth -- true
}

run_tests "$@"
