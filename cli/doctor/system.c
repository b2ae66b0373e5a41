// SPDX-License-Identifier: LGPL-2.1-or-later
/* What /proc and /sys say, with or without the module. */
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/cli.h"
#include "doctor.h"

char *read_file(const char *path)
{
	FILE *file = fopen(path, "re");
	char *text = NULL;
	size_t size;

	if (!file || getdelim(&text, &size, '\0', file) <= 0) {
		free(text);
		text = cli_allocated(strdup(""));
	}
	if (file)
		fclose(file);
	return text;
}

static char *copy_line(char line[CLI_LINE_MAX], const char *text)
{
	snprintf(line, CLI_LINE_MAX, "%.*s", (int)strcspn(text, "\n"), text);
	return line;
}

/* From lines like "KEY: VALUE", the first value for @key, or "". Returns @value. */
static char *find_value(const char *text, const char *key, char value[CLI_LINE_MAX])
{
	const size_t length = strlen(key);

	for (const char *line = text; line; line = strchr(line, '\n')) {
		line += *line == '\n';
		if (!strncmp(line, key, length) &&
		    line[length + strspn(line + length, " \t")] == ':')
			return copy_line(value, line + length + strspn(line + length, " \t:"));
	}
	return copy_line(value, "");
}

const char *lockdown_level(void)
{
	char line[CLI_LINE_MAX];

	cli_first_line("/sys/kernel/security/lockdown", line);
	if (strstr(line, "[integrity]"))
		return "integrity";
	return strstr(line, "[confidentiality]") ? "confidentiality" : NULL;
}

static void report_cpu(void)
{
	char vendor[CLI_LINE_MAX], family[CLI_LINE_MAX], model[CLI_LINE_MAX];
	char stepping[CLI_LINE_MAX], line[CLI_LINE_MAX];
	char *cpuinfo = read_file("/proc/cpuinfo");

	fact("cpu", "%s", find_value(cpuinfo, "model name", line));
	fact("cpuid", "%s family %s model %s stepping %s microcode %s%s",
	     find_value(cpuinfo, "vendor_id", vendor), find_value(cpuinfo, "cpu family", family),
	     find_value(cpuinfo, "model", model), find_value(cpuinfo, "stepping", stepping),
	     find_value(cpuinfo, "microcode", line),
	     strstr(cpuinfo, " hypervisor") ? ", in a VM" : "");
	fact("online", "%s", cli_first_line("/sys/devices/system/cpu/online", line));
	free(cpuinfo);
}

void report_machine(void)
{
	char watchdog[CLI_LINE_MAX], paranoid[CLI_LINE_MAX], tainted[CLI_LINE_MAX];
	struct utsname kernel;

	uname(&kernel);
	fact("pmcx", "%s, as user %u", PMCX_VERSION, geteuid());
	fact("kernel", "%s %s", kernel.release, kernel.version);
	fact("sysctl", "nmi_watchdog=%s perf_event_paranoid=%s tainted=%s",
	     cli_first_line("/proc/sys/kernel/nmi_watchdog", watchdog),
	     cli_first_line("/proc/sys/kernel/perf_event_paranoid", paranoid),
	     cli_first_line("/proc/sys/kernel/tainted", tainted));
	report_cpu();
}

void check_lockdown(void)
{
	const char *level = lockdown_level();

	if (!level) {
		finding("lockdown", VERDICT_OK, "%s",
			access("/sys/kernel/security/lsm", F_OK) ? "unknown without securityfs" :
								   "off");
		return;
	}
	finding("lockdown", VERDICT_NOTE, "%s: every register write is refused, for root too",
		level);
	next("grep -o 'lockdown=[a-z]*' /proc/cmdline; mokutil --sb-state  # boot with neither");
}

void check_cgroups(void)
{
	const char *mount = cli_cgroup_mount();

	if (mount) {
		finding("cgroups", VERDICT_OK, "v2, on %s", mount);
		return;
	}
	finding("cgroups", VERDICT_NOTE, "%s", pmcx_error());
	next("grep cgroup /proc/mounts  # boot with systemd.unified_cgroup_hierarchy=1");
}
