#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rig: 6.12/none
#
# Wrong arguments to pmcx read and pmcx write, which reach no kernel.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/lib/test.sh"
# shellcheck source=selftests/lib/registers.sh
. lib/registers.sh

test_a_mistyped_name_gets_the_nearest()
{
	refused 2 PERF_CNTR_GLOBAL_CTL pmcx read PERF_CNTR_GLOBL_CTL
	refused 2 CPB_DIS pmcx read HWCR.CPB_DSI
	refused 2 SAVIC_CONTROL pmcx write SAVIC_CONTRL=1 --keep
}

test_junk_is_refused_before_anything_is_done()
{
	local junk

	for junk in 0x10x 0x100000010 '' TSC. TSC.64 TSC.3:4; do
		refused 2 . pmcx read TSC "$junk"
	done
	for junk in '' -1 1x 0x 2 0x10000000000000000; do
		refused 2 CPB_DIS pmcx write "HWCR.CPB_DIS=$junk" -- echo ran
	done
	refused 2 'list of CPUs' pmcx read -C 1- TSC
	refused 2 'not REGISTER=VALUE' pmcx write HWCR.CPB_DIS=1 true
	refused 2 'add -- COMMAND, or --keep' pmcx write HWCR.CPB_DIS=1
	refused 2 'not both' pmcx write --keep HWCR.CPB_DIS=1 -- true
}

run_tests "$@"
