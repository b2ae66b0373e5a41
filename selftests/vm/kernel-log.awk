# SPDX-License-Identifier: GPL-2.0
#
# Reads the guest's console, which carries kernel messages of warning level and
# worse, and prints those that fail the run.

function expected(message, i)
{
	for (i = 0; i < expectations; i++)
		if (message ~ expectation[i])
			return 1
	return message ~ /out-of-tree module taints|module verification failed/ ||
	       message ~ /^(Disabling lock debugging|hrtimer: interrupt took|clocksource:)/ ||
	       message ~ /^(INFO: NMI handler .* took too long|sched: (DL|RT) )/ ||
	       message ~ /^select_fallback_rq: [0-9]+ callbacks suppressed$/
}

{
	sub(/\r$/, "")
	message = $0
	sub(/^\[[ 0-9.]*\] /, "", message)
}

message == "rig: booted" { booted = 1; next }
message ~ /^rig: exit / { exit }
sub(/^selftest: /, "", message) { test = message; expectations = 0; next }
sub(/^selftest expects: /, "", message) { expectation[expectations++] = message; next }

# No announcement excuses these, and what follows belongs to the report.
message ~ /^(WARNING|BUG|Oops|Kernel panic|unchecked MSR access)|general protection fault/ {
	broken = 1
}

broken || (booted && message != "" && !expected(message)) {
	if (test != shown)
		print "during " test ":"
	shown = test
	print
}
