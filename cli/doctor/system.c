// SPDX-License-Identifier: LGPL-2.1-or-later
/* What /proc and /sys say, with or without the module. */
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/cgroup.h"
#include "doctor.h"

char *read_text(FILE *file)
{
	char *text = NULL;
	size_t size;

	if (file && getdelim(&text, &size, '\0', file) > 0)
		return text;
	free(text);
	return cli_allocated(strdup(""));
}

char *read_file(const char *path)
{
	FILE *file = fopen(path, "re");
	char *text = read_text(file);

	if (file)
		fclose(file);
	return text;
}

static char *copy_line(char line[LINE_SIZE], const char *text)
{
	snprintf(line, LINE_SIZE, "%.*s", (int)strcspn(text, "\n"), text);
	return line;
}

char *first_line(const char *path, char line[LINE_SIZE])
{
	lib_read_line(path, line, LINE_SIZE);
	return line;
}

char *find_value(const char *text, const char *key, char value[LINE_SIZE])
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
	char line[LINE_SIZE];

	first_line("/sys/kernel/security/lockdown", line);
	if (strstr(line, "[integrity]"))
		return "integrity";
	return strstr(line, "[confidentiality]") ? "confidentiality" : NULL;
}

static void report_cpu(void)
{
	char vendor[LINE_SIZE], family[LINE_SIZE], model[LINE_SIZE], stepping[LINE_SIZE];
	char *cpuinfo = read_file("/proc/cpuinfo"), line[LINE_SIZE];

	fact("cpu", "%s", find_value(cpuinfo, "model name", line));
	fact("cpuid", "%s family %s model %s stepping %s microcode %s%s",
	     find_value(cpuinfo, "vendor_id", vendor), find_value(cpuinfo, "cpu family", family),
	     find_value(cpuinfo, "model", model), find_value(cpuinfo, "stepping", stepping),
	     find_value(cpuinfo, "microcode", line),
	     strstr(cpuinfo, " hypervisor") ? ", in a VM" : "");
	fact("online", "%s", first_line("/sys/devices/system/cpu/online", line));
	free(cpuinfo);
}

void report_machine(void)
{
	char watchdog[LINE_SIZE], paranoid[LINE_SIZE], tainted[LINE_SIZE];
	struct utsname kernel;

	uname(&kernel);
	fact("pmcx", "%s, as user %u", PMCX_VERSION, geteuid());
	fact("kernel", "%s %s", kernel.release, kernel.version);
	fact("sysctl", "nmi_watchdog=%s perf_event_paranoid=%s tainted=%s",
	     first_line("/proc/sys/kernel/nmi_watchdog", watchdog),
	     first_line("/proc/sys/kernel/perf_event_paranoid", paranoid),
	     first_line("/proc/sys/kernel/tainted", tainted));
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
