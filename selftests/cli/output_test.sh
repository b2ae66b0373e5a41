#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rig: 6.12/zen5
#
# What each subcommand does when its output cannot be written.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/lib/test.sh"

# The last few would go on for ever.
readonly PRINTERS=(
	--help --version info 'info --json' doctor list 'encode cycles' 'read TSC' 'rdmsr 0x10'
	'policy show' 'policy query TSC' 'export --once' 'stat -o - -- true' 'record -- true'
	'stat -a -I 10 -o -' 'watch -I 10 MPERF' 'bandwidth -I 10'
)

# These run the command that follows, and print meanwhile.
readonly RUNNERS=('stat -I 10 -o -' 'record --json -a -e cpu-clock' trace)

setup()
{
	need root pmu abmc tracefs disruptive
	# Descriptor 5 is a pipe whose reader has gone.
	mkfifo "$tmp/pipe"
	# shellcheck disable=SC2094 # the first is there so that the second does not block
	exec 4<>"$tmp/pipe" 5>"$tmp/pipe" 4<&-
}

test_a_full_disk_is_an_error()
{
	local command

	for command in "${PRINTERS[@]}"; do
		exits 1 timeout 20 bash -c "pmcx $command >/dev/full"
		assert_match 'cannot write the output: No space left' "$err"
	done
	exits 1 pmcx stat -o /dev/full -- true
	exits 1 pmcx record -o /dev/full -- true
}

test_a_closed_pipe_ends_it_quietly_and_nothing_stays_held()
{
	local command

	for command in "${PRINTERS[@]}"; do
		exits $((128 + 13)) timeout 20 bash -c "pmcx $command >&5; exit"
		assert_eq '' "$err"
	done
	assert_eq 0 "$(</sys/module/pmcx/refcnt)"
}

test_a_closed_pipe_is_an_error_where_its_signal_is_ignored()
{
	local command

	for command in "${PRINTERS[@]}"; do
		exits 1 timeout 20 bash -c "trap '' PIPE; pmcx $command >&5"
		assert_match 'cannot write the output: Broken pipe' "$err"
	done
}

test_the_command_does_not_run_on_alone()
{
	local runner output

	cat >"$tmp/job" <<-END
		trap 'touch $tmp/ended; exit' TERM
		for i in \$(seq 100); do pmcx rdmsr 0x10 >/dev/null; sleep 0.1; done
	END
	for runner in "${RUNNERS[@]}"; do
		for output in '>&5' '>/dev/full'; do
			run bash -c "pmcx $runner -- sh $tmp/job $output"
			wait_until rm "$tmp/ended"
		done
	done
}

run_tests "$@"
