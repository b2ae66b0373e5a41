# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # test.sh sets $tmp and $out
#
# For the tests of pmcx export. Source it after lib/test.sh and lib/stat.sh.

# start COMMAND...: run a server, with its PID in $server and its log in $tmp/log.
start()
{
	: >"$tmp/log"
	"$@" 2>"$tmp/log" &
	server=$!
	defer end_job $server
	wait_until grep -q serving "$tmp/log"
	url=$(grep -o 'http://.*' "$tmp/log")
	port=${url##*:} port=${port%/*}
}

# serve ARGUMENT...: pmcx export on a free port.
serve()
{
	start pmcx export --listen 0 "$@"
}

# serve_with CAPABILITIES ARGUMENT...: likewise, for a plain user. as_user would fork.
serve_with()
{
	start setpriv --reuid=65534 --regid=65534 --groups="$(stat -c %g /dev/pmcx)" \
		--inh-caps="$1" --ambient-caps="$1" pmcx export --listen 0 "${@:2}"
}

scrape()
{
	succeeds wget -qO- "$url"
}

once()
{
	succeeds pmcx export --once "$@"
}

# series PREFIX: the samples of the last scrape that start so, after "pmcx_".
series()
{
	PREFIX=pmcx_$1 awk 'index($0, ENVIRON["PREFIX"]) == 1' "$tmp.out"
}

# sample PREFIX: their values.
sample()
{
	series "$1" | sed 's/.* //'
}

# total PREFIX: the sum of those.
total()
{
	sample "$1" | awk '{ sum += $1 } END { printf "%.0f", sum }'
}

# of_cgroup EVENT PATH
of_cgroup()
{
	sample "cgroup_events_total{event=\"$1\",id=\"$2\"}"
}

# up EVENT: its status in each scope, like "11".
up()
{
	sample "event_up{event=\"$1\"" | tr -d '\n'
}

# assert_down EVENT REGEX: it has no total, and the log and the scrape give that reason.
assert_down()
{
	assert_match '^0+$' "$(up "$1")"
	assert_match "$2" "$(series "event_error{event=\"$1\"")"
	assert_match "$2" "$({ cat "$tmp/log" 2>/dev/null || true; echo "$err"; } |
		grep -F "cannot count $1")"
	assert_eq '' "$(grep -F "_events_total{event=\"$1\"" "$tmp.out")"
}

# loop_in CGROUP N: retire N instructions there, and fewer than $OVERHEAD more.
# shellcheck disable=SC2034 # for the tests
readonly OVERHEAD=50000
loop_in()
{
	# shellcheck disable=SC2016 # for the inner shell
	sh -c 'echo 0 >"/sys/fs/cgroup/$1/cgroup.procs" && exec "$0" "$2"' "$(type -P loop)" "$@"
}

# site_policy LINE...: until the case ends.
site_policy()
{
	defer pmcx policy reset
	printf '%s\n' 'pmcx-policy 1' "$@" >"$tmp/policy"
	pmcx policy load "$tmp/policy"
}
