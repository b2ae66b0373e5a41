# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # test.sh sets $tmp, $out and $status
#
# Runs the examples of the docs. Source it after lib/test.sh.
#
# run_doc PAGE HEADING runs each "$ COMMAND" in the ```console blocks of docs/PAGE
# from HEADING to the next one, in $tmp, and compares what it prints with the page:
#
# - Runs of blanks are alike, and "..." stands for any text, of any number of lines.
# - After a line "<!-- varies: REGEX -->", what REGEX matches may differ.
# - A command must succeed, unless the page shows a "pmcx: " message.
# - A backslash continues a command, and sudo does nothing.
# - "$ cat FILE" makes FILE from what the page shows, if there is none yet.

sudo()
{
	"$@"
}

doc_section()
{
	awk -v heading="$2" '
		/^```/ { fenced = !fenced; console = $0 == "```console"; next }
		!fenced && sub(/^#+ /, "") { inside = $0 == heading }
		inside && (console || /^<!-- varies: /)' "docs/$1"
}

# doc_normalize TEXT VARIES
doc_normalize()
{
	sed -E "${2:+s#$2#N#g;}"'s/[[:blank:]]+/ /g; s/^ //; s/ $//; /^$/d' <<<"$1"
}

doc_eval()
(
	cd "$tmp" && eval "$1" 2>&1
)

# doc_example COMMAND SHOWN VARIES
doc_example()
{
	local shown pattern

	if [[ $1 =~ ^cat\ ([[:alnum:]._-]+)$ && ! -e $tmp/${BASH_REMATCH[1]} ]]; then
		printf %s "$2" >"$tmp/${BASH_REMATCH[1]}"
		return
	fi
	run doc_eval "$1"
	shown=$(doc_normalize "$2" "$3")
	[[ $status == 0 || $'\n'$shown == *$'\npmcx: '* ]] || fail "the example failed"

	pattern=${shown//[][\\*?(]/\\&}
	# shellcheck disable=SC2053 # it is a pattern
	[[ $(doc_normalize "$out" "$3") == ${pattern//.../*} ]] || fail "the page shows: $2"
}

run_doc()
{
	local lines line command='' shown='' varies='' examples=0

	mapfile -t lines < <(doc_section "$@")
	for line in "${lines[@]}" '<!-- varies:  -->'; do
		if [[ $command == *\\ ]]; then
			command+=$'\n'$line
		elif [[ $line != '$ '* && $line != '<!-- varies: '* ]]; then
			shown+=$line$'\n'
		else
			if [[ $command ]]; then
				doc_example "$command" "$shown" "$varies"
				examples=$((examples + 1))
			fi
			command='' shown=''
			[[ $line != '$ '* ]] || command=${line#'$ '}
			[[ ! $line =~ ^'<!-- varies: '(.*)' -->'$ ]] || varies=${BASH_REMATCH[1]}
		fi
	done
	((examples)) || fail "docs/$1 has no example under '$2'"
}
