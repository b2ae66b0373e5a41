#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rig: 6.12/zen5
#
# What every subcommand that runs a COMMAND does for it.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/lib/test.sh"
# shellcheck source=selftests/lib/registers.sh
. lib/registers.sh

setup()
{
	need root pmu abmc tracefs msr disruptive
	policy_file 'write HWCR.CPB_DIS'
	runners=(
		'write HWCR.CPB_DIS=1' "run --policy $tmp/policy" 'stat -o /dev/null'
		'record -o /dev/null' 'trace LSTAR' bandwidth
	)
}

# signalled (hangup | interrupt) SIGNAL [PREFIX...]: the command of each runner gets it once.
signalled()
{
	local runner

	cat >"$tmp/job" <<-END
		trap 'echo $2 >>$tmp/seen' $2
		trap '' TERM
		touch $tmp/ready
		for i in 1 2 3; do sleep 1; done
		rm $tmp/ready
	END
	for runner in "${runners[@]}"; do
		: >"$tmp/seen"
		# shellcheck disable=SC2086 # several words
		run timeout 20 terminal "$1" "$tmp/ready" pmcx $runner -- "${@:3}" sh "$tmp/job"
		wait_until test ! -e "$tmp/ready"
		assert_eq "$2" "$(<"$tmp/seen")"
	done
}

test_a_hangup_reaches_the_command_of_a_session_leader()
{
	# Alone in its group, it cannot be the end of the session that signals it.
	signalled hangup HUP setsid
}

test_a_hangup_ends_even_a_stopped_command_and_its_write()
{
	# shellcheck disable=SC2016 # for the inner shell
	exits $((128 + 1)) timeout 20 terminal hangup "$tmp/ready" pmcx write HWCR.CPB_DIS=1 -- \
		sh -c '(sleep 0.1; touch "$0") & kill -STOP $$' "$tmp/ready"
	assert_eq 0000 "$(boost_bits)"
}

test_ctrl_c_reaches_the_command_once()
{
	signalled interrupt INT
}

test_ctrl_c_reaches_a_command_that_left_the_process_group()
{
	signalled interrupt INT setsid
}

test_a_refused_command_does_not_run_whichever_descriptors_are_closed()
{
	local runner closed

	for runner in 'write HWCR.CPB_DIS=1' 'stat -a' 'record -a' trace bandwidth; do
		for closed in '2>&-' '>&- 2>&-' '<&- >&- 2>&-'; do
			# The pipe ends only when the child has gone too.
			succeeds as_user sh -c "(pmcx $runner -- sh -c 'echo ran >&9' 9>&1 $closed
						 echo \$?) | cat"
			assert_eq 1 "$out"
		done
	done
}

test_the_command_finds_the_same_descriptors_closed()
{
	local runner

	for runner in "${runners[@]}"; do
		succeeds sh -c "pmcx $runner -- sh -c '! test -e /proc/self/fd/0 -o \
				-e /proc/self/fd/2' <&- 2>&-"
	done
}

test_a_closed_output_is_an_error()
{
	exits 1 sh -c 'pmcx read TSC >&-'
	assert_match 'cannot write the output: Bad file descriptor' "$err"
}

run_tests "$@"
