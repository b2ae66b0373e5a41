#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rig: 6.12/zen5
#
# pmcx as one file: copied alone, and with a file capability.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/lib/test.sh"
# shellcheck source=selftests/lib/registers.sh
. lib/registers.sh

setup()
{
	need root pmu setcap
	chmod 755 "$tmp"
	mkdir "$tmp/bin"
	copy=$tmp/bin/pmcx
	cp "$(type -P pmcx)" "$copy"
}

# assert_rights JSON: those of the last "pmcx info --json".
assert_rights()
{
	assert_eq "$1" "$(jq -c .rights <<<"$out")"
}

test_a_copy_needs_only_the_c_library()
{
	local command

	mkdir "$tmp"/{dev,proc,sys}
	cp -L --parents /lib64/ld-linux-x86-64.so.2 /lib/x86_64-linux-gnu/libc.so.6 "$tmp"
	cp "$(type -P loop)" "$tmp/bin"
	for command in dev proc sys; do
		mount --bind /$command "$tmp/$command"
		defer umount "$tmp/$command"
	done

	succeeds chroot "$tmp" /bin/pmcx stat -j -e instructions:u -- /bin/loop 1000000
	assert_count 1000000 "$(jq '."counter-value"' <<<"$err")"
	for command in 'info --json' 'read TSC' 'watch -I 1 -n 1 TSC' 'policy show' \
		'list cycles' 'encode --cpuid AuthenticAMD-23-31 RETIRED_INSTRUCTIONS'; do
		# shellcheck disable=SC2086 # several words
		succeeds chroot "$tmp" /bin/pmcx $command
	done
	refused 1 'record needs the helper /bin/../libexec/pmcx/pmcx-record, which is missing' \
		chroot "$tmp" /bin/pmcx record -- /bin/loop 1000
}

test_setcap_lets_a_plain_user_count_the_machine()
{
	refused 1 CAP_PERFMON as_user "$copy" stat -a -- true
	setcap cap_perfmon+ep "$copy"
	succeeds as_user "$copy" stat -a -x, -e instructions:k -- true
	assert_match '^[1-9][0-9]*,,instructions:k,' "$err"
	succeeds as_user "$copy" stat -x, -e instructions:u -- loop 1000000
	assert_count 1000000 "${err%%,*}"
	assert_match ',100.00,,$' "$err"
}

test_the_command_gets_the_callers_environment_and_no_capability()
{
	setcap cap_perfmon+ep "$copy"
	succeeds as_user "$copy" stat -a -- grep -E '^Cap(Inh|Prm|Eff|Amb)' /proc/self/status
	assert_eq 0000000000000000 "$(cut -f2 <<<"$out" | sort -u)"
	succeeds as_user "$copy" stat -a -- ls -l /proc/self/fd
	assert_no_match pmcx "$out"
	succeeds as_user env -i A=1 LD_LIBRARY_PATH=/x TMPDIR=/y "$copy" stat -- "$(type -P env)"
	assert_eq 'A=1 LD_LIBRARY_PATH=/x TMPDIR=/y' "$(sort <<<"$out" | paste -sd ' ')"
}

test_a_helper_has_only_its_own_capability()
{
	local helper=$tmp/libexec/pmcx/pmcx-record

	mkdir -p "${helper%/*}"
	cp "$(dirname "$(realpath "$(type -P pmcx)")")/libexec/pmcx/pmcx-record" "$helper"
	setcap cap_perfmon+ep "$copy"
	refused 1 CAP_PERFMON as_user "$copy" record -a -- true
	setcap cap_perfmon+ep "$helper"
	succeeds as_user "$copy" record -a -- true
}

test_a_job_does_not_get_the_files_rights()
{
	policy_file 'grant kernel system'
	setcap cap_perfmon+ep "$copy"
	succeeds as_user "$copy" info --json
	assert_rights '["kernel","system"]'
	succeeds as_user "$copy" run --policy "$tmp/policy" -- pmcx info --json
	assert_rights '[]'
}

test_in_a_job_the_file_has_the_jobs_rights()
{
	policy_file 'grant kernel'
	setcap cap_perfmon+ep "$copy"
	succeeds pmcx run --policy "$tmp/policy" --user outsider -- "$copy" info --json
	assert_rights '["kernel"]'
	succeeds pmcx run --policy "$tmp/policy" --user outsider -- \
		"$copy" stat -x, -e instructions:u -- loop 1000000
	assert_count 1000000 "${err%%,*}"
}

run_tests "$@"
