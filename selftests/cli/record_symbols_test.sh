#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rig: 6.1/zen2
#
# The names that pmcx record gives to code, and the files from which it takes none.

# shellcheck source=selftests/lib/test.sh
. "$(dirname "$0")/lib/test.sh"
# shellcheck source=selftests/lib/record.sh
. lib/record.sh

setup()
{
	need pmu model root
	defer sh -c 'rm -f /tmp/perf-[0-9]*.map'
}

# contained COMMAND: with a PID namespace and a /tmp of its own, which has the program "callers".
contained()
{
	record --folded -- env LINGER=1 unshare -mpf \
		sh -c "mount -t tmpfs none /tmp; cp bin/callers /tmp; $1"
}

test_a_container_has_symbols()
{
	contained '/tmp/callers tree 250000'
	about 40 "$(folded ';main;parse;scan')"
}

test_a_file_that_was_out_of_reach_is_tried_again()
{
	record --folded -- unshare -m sh -c "mount -t tmpfs none /tmp; cp bin/callers /tmp
		kill -STOP \$PPID; sh -c '/tmp/callers deep 100000 1; :'; kill -CONT \$PPID
		sleep 0.3; LINGER=1 /tmp/callers tree 250000"
	about 4 "$(folded '^callers;.*;\[unknown\];\[unknown\];\[unknown\]')"
	about 40 "$(folded ';main;parse;scan')"
}

test_a_container_with_a_root_of_its_own_has_symbols()
{
	contained 'mkdir /tmp/usr; mount --bind /usr /tmp/usr; ln -s usr/lib usr/lib64 /tmp
		cp bin/hot bin/libpmcx.so /tmp; chroot /tmp /hot library 3000 /libpmcx.so'
	# The function's length is the compiler's choice: about 1,650 instructions with gcc.
	assert_between 50 200 "$(folded ';pmcx_cpus_next')"
}

test_a_program_that_was_deleted_before_it_ran_has_symbols()
{
	cp bin/callers "$tmp/callers"
	record -- env LINGER=1 \
		sh -c "exec 9<$tmp/callers; rm $tmp/callers; exec /proc/self/fd/9 tree 250000"
	about 50 "$(samples scan callers)"
}

test_generated_code_has_the_name_that_it_had_at_the_time()
{
	record --folded -- callers jit 250000
	about 30 "$(folded ';main;Lapp/Main:::first_1')"
	about 10 "$(folded ';main;second')"
}

test_a_containers_map_may_come_at_its_end()
{
	contained '/tmp/callers jit 250000 late'
	about 30 "$(folded ';main;Lapp/Main:::first_1')"
	about 10 "$(folded ';main;second')"
}

# with_map COMMAND: records generated code, after COMMAND has made $map.
with_map()
{
	record -- sh -c "map=/tmp/perf-\$\$.map; $1; exec callers anonymous 250000"
}

unnamed_samples()
{
	awk '$3 ~ /^0x7/ && $4 == "[unknown]" { sum += $2 } END { print sum + 0 }' <<<"$out"
}

test_a_map_may_be_as_people_save_it()
{
	printf '\357\273\2770x10\t0X7FFFFFFFFFF0\tall\r\n\r\nbad\n5 0 x\n-1 2 y\nffffffffffffffff 9 z' \
		>"$tmp/map"
	with_map "cp $tmp/map \$map"
	about 10 "$(awk '$3 == "all" { print $2 }' <<<"$out")"
}

test_a_map_that_is_not_the_processs_own_is_not_read()
{
	local setup

	echo '0 7ffffffffff0 secret' >"$tmp/map"
	for setup in "ln -s $tmp/map \$map" "mkfifo \$map" "cp $tmp/map \$map; chown 1001 \$map" \
		"cp $tmp/map \$map; touch -d 2001-01-01 \$map" "ln $tmp/map \$map"; do
		with_map "$setup"
		about 10 "$(unnamed_samples)"
	done
}

# Each template has the one before as both of its arguments, which doubles the text.
test_a_name_that_would_fill_the_memory_stays_mangled()
{
	local name=_Z1f1AIiiE earlier

	for earlier in {0..9} {A..Y}; do
		name+=S_IS${earlier}_S${earlier}_E
	done
	record --folded -- sh -c "echo 0 7ffffffffff0 $name >/tmp/perf-\$\$.map
		exec callers anonymous 250000"
	about 10 "$(folded ";main;$name")"
}

test_plt_stubs_have_names()
{
	succeeds pmcx record -e instructions:u -c 20011 -- callers plt 200000
	about 10 "$(samples pthread_testcancel@plt callers)"
}

test_overloads_and_long_names_can_be_told_apart()
{
	record -- callers names 250000
	about 10 "$(samples 'shape::scale(int)' callers)"
	about 10 "$(samples 'shape::scale(double)' callers)"
	assert_match $'(ab)+a?\\.\\.\\. \\[2\\]  callers\n.*\n\\[1\\] (ab){100}[xy]\n\\[2\\] (ab){100}[xy]$' \
		"$out"
	assert_eq 1 "$(grep '%.*  callers$' <<<"$out" | awk '{ print length }' | sort -u | wc -l)"

	record --json -- callers names 50000
	assert_eq '["shape::scale(double)","shape::scale(int)"]' \
		"$(jq -cs 'map(select(.function == "shape::scale").signature) | unique' <<<"$out")"
}

# scan() has half of the samples, at two addresses.
test_a_stripped_function_is_shown_by_its_address()
{
	local start

	record --json -- callers tree 50000
	start=$(jq -rs 'map(select(.function == "scan"))[0] | "\(.ip) - \(.offset)"' <<<"$out")
	record -- callers-stripped tree 250000
	about 50 "$(samples "$(printf '%#x' $((0x1000 + (start) % 0x1000)))" callers-stripped)"
}

test_a_debug_file_is_read_only_if_it_is_the_right_one()
{
	cp bin/callers-stripped "$tmp"
	cp bin/callers "$tmp/callers.debug"
	record -- "$tmp/callers-stripped" tree 250000
	about 50 "$(samples scan callers-stripped)"

	cp bin/hot "$tmp/callers.debug"
	record -- "$tmp/callers-stripped" tree 50000
	assert_no_match ' [a-z_][^ ]* +callers-stripped' "$(grep -v @plt <<<"$out")"
	rm "$tmp/callers.debug"
	mkfifo "$tmp/callers.debug"
	record -- "$tmp/callers-stripped" tree 50000
	assert_match '0x1[0-9a-f]+ +callers-stripped' "$out"
}

# The loader needs no section, so a program runs whatever its table of those says.
test_a_program_with_broken_sections_harms_nobody()
{
	local size back

	size=$(stat -Lc %s bin/callers)
	for back in 100 700 1500 2300; do
		cp bin/callers "$tmp/callers"
		head -c 300 /dev/zero | tr '\0' '\177' |
			dd of="$tmp/callers" bs=300 seek=$((size - back)) oflag=seek_bytes conv=notrunc \
				status=none
		record -- "$tmp/callers" tree 50000
		about 20 "$(awk '$4 == "callers" { sum += $2 } END { print sum }' <<<"$out")"
	done
}

run_tests "$@"
