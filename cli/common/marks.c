// SPDX-License-Identifier: LGPL-2.1-or-later
#include "common/marks.h"

const struct cli_mark cli_marks[] = {
	{ PMCX_COUNT_PARTIAL, "estimate", "scaled up from the time in which it had a counter" },
	{ MARK_UNSCALED, "partial", "the event had a counter for only that share of the time" },
	{ MARK_APART, "apart",
	  "the pool could not take the group, so its events did not always count together" },
	{ PMCX_COUNT_OTHER_CORE, "one-core-type",
	  "what ran on the other type of core is not in the count" },
	{ PMCX_COUNT_SHARED, "shared",
	  "on its own type of core it also lacked a counter at times, and it is not scaled up" },
	{ PMCX_COUNT_OVERWRITTEN, "overwritten", "another tool wrote the counter's registers" },
	{ PMCX_COUNT_STUCK, "stuck", "a counter did not count, as in some virtual machines" },
	{ PMCX_COUNT_OFFLINE, "cpu-offline", "a CPU went offline or came online meanwhile" },
	{ PMCX_COUNT_SUSPENDED, "suspended", "the machine slept meanwhile" },
	{ PMCX_COUNT_MISSED, "missed",
	  "a task, a cgroup or a counter's wraps could not be followed" },
	{ PMCX_COUNT_PRIVILEGED, "privileged",
	  "a task gained privilege, as by setuid, and was counted no further; run as root" },
	{ MARK_MACHINE_WIDE, "machine-wide",
	  "an uncore event cannot be split by task or cgroup; a core event like cache-misses can" },
	{ MARK_INEXACT_RATIO, "inexact-ratio",
	  "the figure beside the count rests on another count, which has a mark" },
	{ MARK_UNLISTED, "unlisted",
	  "the count includes cgroups that have no line, because there were too many" },
	{}
};
