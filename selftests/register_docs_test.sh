#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rig: 6.12/zen5,savic 7.3/zen5
#
# The examples of the pages on registers, whose output is that of the model.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/lib/test.sh"
# shellcheck source=selftests/lib/docs.sh
. lib/docs.sh

# Only the walk-throughs run on the slow kernel, which is the one with fault injection.
setup()
{
	need root model disruptive abmc
	defer pmcx policy reset
}

test_registers()
{
	need !savic !faults
	run_doc registers.md Reading
	run_doc registers.md Writing
	run_doc registers.md Refusals
	run_doc registers.md 'rdmsr and wrmsr'
}

test_policy()
{
	need !savic !faults
	run_doc policy.md 'Checking and loading'
	run_doc policy.md Jobs
	run_doc msr-safe.md 'Loading an allowlist'
}

test_tracing()
{
	need !savic !faults
	run_doc tracing.md 'pmcx trace'
	run_doc tracing.md Backtraces
}

test_tracing_with_perf()
{
	need !savic !faults perf
	run_doc tracing.md 'With perf'
}

test_secure_avic()
{
	if has savic; then
		run_doc secure-avic.md 'In a Secure AVIC guest'
	else
		run_doc secure-avic.md 'Anywhere else'
	fi
}

test_global_counters()
{
	need !savic
	set_knob /proc/sys/kernel/nmi_watchdog 1
	run_doc global-counters.md 'Programming a counter'
}

test_bandwidth()
{
	need !savic
	run_doc bandwidth.md 'pmcx bandwidth'
	run_doc bandwidth.md 'Assigning a counter by hand'
}

test_tracing_resctrl()
{
	# Of the rig's kernels, only the one with fault injection is new enough.
	need resctrl faults
	run_doc bandwidth.md 'Who else assigns counters'
}

run_tests "$@"
