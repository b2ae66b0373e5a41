// SPDX-License-Identifier: LGPL-2.1-or-later
/* Each thread's last failure, and the words for the module's refusals. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "msr.h"

#define MESSAGE_MAX	1024

/* A refusal is put into words only when asked for, so that reads are signal-safe. */
static __thread struct {
	int err;
	struct pmcx_refusal why;
	char message[MESSAGE_MAX];
} last;

/* A format gets the refusal's detail. */
static const char *const formats[] = {
	[PMCX_REASON_NOT_IN_POLICY] =
		"not in the site policy; see: pmcx policy show",
	[PMCX_REASON_FORBIDDEN] =
		"forbidden, because it controls the kernel or holds its addresses; no policy can allow it",
	[PMCX_REASON_NARROWED] =
		"outside what this job's descriptor was narrowed to; widen the job's policy",
	[PMCX_REASON_READ_ONLY] =
		"the register is read-only; no policy lets it be written",
	[PMCX_REASON_OUTSIDE_MASK] =
		"bits %#llx are outside the allowed mask, or absent on this CPU; see: pmcx policy show",
	[PMCX_REASON_NO_PRIVILEGE] =
		"counting the kernel needs CAP_PERFMON or the site's kernel grant; add :u to the event",
	[PMCX_REASON_LOCKDOWN] =
		"kernel lockdown refuses every MSR write; boot without Secure Boot or lockdown=",
	[PMCX_REASON_REVOKED] =
		"the right to this was withdrawn since it was opened; see: pmcx policy show",
	[PMCX_REASON_ABSENT] =
		"absent on this CPU; see: pmcx list",
	[PMCX_REASON_FEATURE_OFF] =
		"ABMC is off; switch it on with: pmcx write L3_QOS_EXT_CFG.ABMC_EN=1 -- COMMAND",
	[PMCX_REASON_NO_PMU] =
		"this machine has no PMU; in a VM, have the hypervisor pass the counters through",
	[PMCX_REASON_FAULTED] =
		"the CPU faulted on the access; it lacks the register or rejects the value",
	[PMCX_REASON_CHANGED] =
		"something else changed the register; stop the other tool and start again",
	[PMCX_REASON_CPU_OFFLINE] =
		"a CPU is offline; see /sys/devices/system/cpu/online",
	[PMCX_REASON_HELD] =
		"held by a process in another PID namespace; wait for it",
	[PMCX_REASON_HELD_BY_PERF] =
		"perf, the NMI watchdog or a counter set has the PMU; stop them, the watchdog with: sudo sysctl kernel.nmi_watchdog=0",
	[PMCX_REASON_HELD_BY_RESCTRL] =
		"resctrl is mounted and drives these registers; run: sudo umount /sys/fs/resctrl",
	[PMCX_REASON_NO_COUNTER] =
		"no free counter in the pool; ask for fewer events, or raise the site policy's budget",
	[PMCX_REASON_NEEDS_KEEP] =
		"a lock bit cannot be put back, so the write needs keep",
	[PMCX_REASON_NO_KEEP] =
		"the kernel drives this register too, so a write to it cannot be kept",
	[PMCX_REASON_BAD_EVENT] =
		"not supported on this CPU; see: pmcx list",
	[PMCX_REASON_NOT_PER_TASK] =
		"an uncore event cannot be split by task or cgroup; count it on CPUs, or use a core event such as cache-misses or ls_any_fills_from_sys",
	[PMCX_REASON_NO_BRANCH_RECORDS] =
		"this CPU has no branch records (LbrExtV2); sample without them",
	[PMCX_REASON_KERNEL_LACKS] =
		"the kernel was built without an option that this needs, such as tracepoints or cgroups",
	[PMCX_REASON_NO_PROCESS] =
		"no such process",
	[PMCX_REASON_NOT_CGROUP2] =
		"not a cgroup v2 directory; cgroup v1 is not supported",
	[PMCX_REASON_LIMIT] =
		"past the limit of %llu",
	[PMCX_REASON_QUOTA] =
		"past this user's quota of %llu; close some sets or streams, or get the site's system grant",
	[PMCX_REASON_HELD_BY_CPUFREQ] =
		"cpufreq's governor would overwrite it; run: echo performance | sudo tee /sys/devices/system/cpu/cpufreq/policy*/scaling_governor",
};

/* These take the place of the others when there is a detail. */
static const char *const detailed[] = {
	[PMCX_REASON_NARROWED] =
		"outside the CPUs that this job's descriptor was narrowed to; widen them with: pmcx run -C",
	[PMCX_REASON_READ_ONLY] =
		"the descriptor is read-only; open the device with O_RDWR",
	[PMCX_REASON_CPU_OFFLINE] =
		"a CPU does not exist; see /sys/devices/system/cpu/possible",
	[PMCX_REASON_FAULTED] =
		"the CPU ignored the write to bits %#llx; they are locked, or not at this address",
	[PMCX_REASON_HELD] =
		"held by PID %llu; wait for it, or stop it",
	[PMCX_REASON_HELD_BY_PERF] =
		"the kernel cannot keep perf off this CPU's counters; use a counter set",
	[PMCX_REASON_BAD_EVENT] =
		"the unit has no config bits %#llx; is it another unit's event?",
};

static const char *format_of(const struct pmcx_refusal *why)
{
	if (why->reason == PMCX_REASON_NO_PRIVILEGE && why->detail & PMCX_RIGHT_RAWIO)
		return "needs CAP_SYS_RAWIO; run as root";
	if (why->reason == PMCX_REASON_NO_PRIVILEGE && why->detail & PMCX_RIGHT_SYSTEM)
		return "needs CAP_PERFMON or the site's system grant; run as root";
	if (why->reason == PMCX_REASON_NARROWED && why->detail == PMCX_NARROWED_ADMIN)
		return "a narrowed descriptor, such as a job's, cannot keep, load or revoke";
	if (why->detail && why->reason < ARRAY_SIZE(detailed) && detailed[why->reason])
		return detailed[why->reason];
	if (why->reason < ARRAY_SIZE(formats) && formats[why->reason])
		return formats[why->reason];
	return "refused for a reason that needs a newer libpmcx";
}

const char *pmcx_refusal_text(const struct pmcx_refusal *why, char *text, size_t size)
{
	snprintf(text, size, format_of(why), (unsigned long long)why->detail);
	return text;
}

const char *pmcx_error(void)
{
	if (last.message[0])
		return last.message;
	if (last.why.reason)
		return pmcx_refusal_text(&last.why, last.message, sizeof(last.message));
	return strerror(-last.err);
}

const struct pmcx_refusal *pmcx_last_refusal(void)
{
	return &last.why;
}

int lib_refused(int err, const struct pmcx_header *header)
{
	last.err = err;
	last.why = (struct pmcx_refusal){ .index = PMCX_NO_INDEX };
	if (header && header->refusal.reason)
		last.why = header->refusal;
	else if (!header && err == -EPERM)
		last.why.reason = PMCX_REASON_REVOKED;
	last.message[0] = '\0';
	return err;
}

int pmcx_fail(int err, const char *format, ...)
{
	char message[MESSAGE_MAX];	/* an argument may be the last message */
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);

	last.err = err;
	last.why = (struct pmcx_refusal){ .index = PMCX_NO_INDEX };
	memcpy(last.message, message, strlen(message) + 1);
	return err;
}

int lib_reword(int err, const char *format, ...)
{
	char message[MESSAGE_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);

	memcpy(last.message, message, strlen(message) + 1);
	return err;
}

int lib_context(int err, const char *format, ...)
{
	char context[MESSAGE_MAX / 2];
	va_list args;

	va_start(args, format);
	vsnprintf(context, sizeof(context), format, args);
	va_end(args);

	return lib_reword(err, "%s: %s", context, pmcx_error());
}
