#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# On the host, for run. NAME.data in WORK is pmcx's, and NAME-perf.data is GUEST_PERF's.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/lib/test.sh"

PATH=/usr/lib/llvm-19/bin:/usr/share/perl5/Devel/NYTProf:$PATH

# report PERF NAME OPTION...: lines of a share and what has it. The C library's call of main() is
# left out: it has no name if this machine has upgraded the library since the guest got its copy.
report()
{
	"$1" report -fqi "$WORK/$2.data" --stdio -t '|' -g none --no-branch-stack "${@:3}" |
		sed -E '/\| *0\.00% *\|libc\.so/d'
}

# agree OURS THEIRS: whether two such reports have the same shares, within 2 points.
agree()
{
	local worst

	worst=$(awk -F'|' 'NF > 1 {
			key = $(NF - 1) $NF; sub(/^[ 0-9.]*%/, "", key); gsub(/ /, "", key)
			share[key] += FILENAME == ARGV[1] ? $1 : -$1
			sum += $1
		}
		END {
			for (key in share)
				if (share[key] ^ 2 >= most ^ 2) { most = share[key]; at = key }
			if (sum > 190) printf "%d %s", 100 * sqrt(most ^ 2), at
		}' "$1" "$2")
	echo "# the largest difference, in hundredths of a point: $worst" >&3
	assert_between 0 200 "${worst%% *}"
}

# compare NAME OPTION...
compare()
{
	report "$GUEST_PERF" "$1-perf" "${@:2}" >"$tmp/theirs"
	for reader in perf "$GUEST_PERF"; do
		report "$reader" "$@" >"$tmp/ours"
		agree "$tmp/ours" "$tmp/theirs"
	done
}

test_perf_report_has_the_same_shares_of_callers()
{
	compare callers --children --sort dso,sym
	assert_match '(59|60)\.[0-9]+% *\|[^|]*\|callers *\|\[\.\] parse' "$(<"$tmp/ours")"
}

test_of_a_stripped_program_at_a_frequency()
{
	compare gzip --sort dso,sym
}

test_of_a_program_with_libraries()
{
	compare jq --no-children --sort dso,sym
	assert_match 'libjq[^|]*\|\[\.\] jv_' "$(<"$tmp/ours")"
}

test_of_the_kernel()
{
	agree "$WORK"/kernel{,-perf}.report
	assert_match 'kernel.kallsyms\] *\|\[k\] kernfs_' "$(<"$WORK/kernel.report")"
}

test_perf_takes_generated_code_for_a_jits()
{
	succeeds report perf jit --sort dso
	assert_match '^ *9[0-9]\.[0-9]+% *\|\[JIT\] tid ' "$out"
}

test_perf_script_has_every_sample_with_its_stack()
{
	succeeds perf script -fi "$WORK/callers.data" -F comm,period,ip,sym
	assert_eq "" "$err"
	out=$(awk -v RS= '{ gsub(/[ \t\n]+[0-9a-f]+ /, " "); print }' <<<"$out")
	assert_between 319 321 "$(grep -c '^callers  *scan parse main ' <<<"$out")"
	assert_between 239 241 "$(grep -c '^callers  *hash look_up run main ' <<<"$out")"
}

# annotated PERF NAME: the shares of the instructions of scan().
annotated()
{
	"$1" annotate -fi "$WORK/$2.data" --stdio scan |
		sed -En 's/^ *([0-9.]+) +: +([0-9a-f]+):.*/\1|scan|\2/p'
}

test_perf_annotate_has_the_same_shares_of_instructions()
{
	annotated perf callers >"$tmp/ours"
	annotated "$GUEST_PERF" callers-perf >"$tmp/theirs"
	agree "$tmp/ours" "$tmp/theirs"
}

test_perf_lists_the_build_ids()
{
	succeeds perf buildid-list -fi "$WORK/callers.data"
	assert_match "$(readelf -n "$WORK/callers" | sed -n 's/.*Build ID: //p') $WORK/callers" "$out"
}

test_flamegraph_draws_the_folded_stacks()
{
	succeeds flamegraph.pl "$WORK/callers.folded"
	assert_eq "" "$err"
	assert_match '<title>parse \(60 samples, 60.00%\)' "$out"
}

# Each sample has the loop's branch 16 times, and half of the 400 are in scan().
test_perf2bolt_takes_the_branches()
{
	succeeds perf2bolt -p "$WORK/branches.data" -o "$tmp/fdata" "$WORK/callers"
	assert_match 'traces mismatching disassembled function contents: 0 ' "$out"
	assert_between 3170 3230 \
		"$(awk '$2 ~ /^scan/ && $5 == $2 { sum += $NF } END { print sum }' "$tmp/fdata")"
}

test_llvm_profgen_takes_the_branches()
{
	local scan hash

	succeeds llvm-profgen --perfdata="$WORK/branches.data" --binary="$WORK/callers" \
		--format=text --output="$tmp/profile"
	succeeds llvm-profdata show --sample "$tmp/profile"
	scan=$(awk -F: '$1 == "scan" { print $2 }' "$tmp/profile")
	hash=$(awk -F: '$1 == "hash" { print $2 }' "$tmp/profile")
	assert_between 48 52 $((100 * scan / (scan + hash)))
}

run_tests "$@"
