# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# In place of test.sh, for cases that run on the rig's host. TOP is the checkout.

# shellcheck source=selftests/vm/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../vm/lib.sh"

"$VM_DIR/build" user
set +e
shopt -u nullglob inherit_errexit
test_dir=$TOP/build/selftests
# shellcheck source=selftests/lib/test.sh
. "$TOP/selftests/lib/test.sh"

# c_blocks DIR PAGE...: write each block of C in the Markdown to DIR/PAGE:LINE.c.
c_blocks()
{
	awk -v dir="$1" '
		/^```/ { block = "" }
		block { print >block }
		/^```c$/ { block = FILENAME ":" FNR ".c"; sub(/.*\//, dir "/", block) }' "${@:2}"
}
