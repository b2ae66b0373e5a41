#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rig: host
#
# The manual's C code. Each snippet is a whole program, which must build without a warning.

# shellcheck source=selftests/lib/host.sh
. "$(dirname "$0")/../lib/host.sh"

host_packages groff-base

# builds SOURCE...
builds()
{
	local source

	for source; do
		succeeds cc -O1 -Wall -Wextra -Werror -I"$TOP/uapi" -I"$TOP/userlib/include" \
			"${flags[@]}" "$source" -L"$TOP/build" -lpmcx-events -lpmcx -o "$tmp/program"
	done
}

test_the_snippets_of_the_guides_build()
{
	awk -v dir="$tmp" -f "$TOP/selftests/lib/c-blocks.awk" "$TOP"/README.md "$TOP"/docs/*.md
	builds "$tmp"/*.c
}

test_each_page_of_the_library_has_an_example_that_builds()
{
	local page block

	for page in "$TOP"/docs/man/*.3; do
		awk -v stem="$tmp/${page##*/}" '
			/^\.SH/ { examples = /EXAMPLE/ }
			/^\.EE/ { block = "" }
			block { print >block }
			/^\.EX/ && examples { block = stem ":" FNR ".roff"; print ".nf" >block }' "$page"
		compgen -G "$tmp/${page##*/}:*" >/dev/null || fail "${page##*/} has no example"
	done
	for block in "$tmp"/*.roff; do
		groff -Tascii -P-cbou "$block" >"${block%.roff}.c"
	done
	builds "$tmp"/*.c
}

test_the_examples_build_without_a_warning()
{
	local flags=(-D_GNU_SOURCE)

	builds "$TOP"/examples/*.c
}

run_tests "$@"
