// SPDX-License-Identifier: LGPL-2.1-or-later
/* Why the module is not loaded. It only looks, and never tries to load it. */
#include <libgen.h>
#include <limits.h>
#include <spawn.h>
#include <string.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "doctor.h"

/**
 * struct module - the file that would be loaded
 * @installed: modprobe finds it
 * @path: "" if there is none
 * @release: the kernel that it was built for
 * @signer: the name of its key, or ""
 */
struct module {
	bool installed;
	char path[LINE_SIZE];
	char release[LINE_SIZE];
	char signer[LINE_SIZE];
};

/* Doctor often runs as root, so the caller's PATH and environment have no say. */
static pid_t spawn_modinfo(const char *name, int output)
{
	static const char *const paths[] = { "/usr/sbin/modinfo", "/sbin/modinfo" };
	char *const argv[] = { "modinfo", "--", (char *)name, NULL };
	char *const no_variables[] = { NULL };
	posix_spawn_file_actions_t actions;
	pid_t pid = -1;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	for (size_t i = 0; i < ARRAY_SIZE(paths) && pid < 0; i++)
		if (posix_spawn(&pid, paths[i], &actions, NULL, argv, no_variables))
			pid = -1;
	posix_spawn_file_actions_destroy(&actions);
	return pid;
}

/* @name is a module's, or a path. Returns false if modinfo is missing. */
static bool inspect(struct module *module, const char *name)
{
	FILE *output;
	int ends[2];
	char *text;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		cli_die("cannot run modinfo: %m");
	pid = spawn_modinfo(name, ends[1]);
	close(ends[1]);
	output = cli_allocated(fdopen(ends[0], "r"));
	text = read_text(output);
	fclose(output);
	if (pid > 0)
		waitpid(pid, NULL, 0);

	find_value(text, "filename", module->path);
	find_value(text, "signer", module->signer);
	*strchrnul(find_value(text, "vermagic", module->release), ' ') = '\0';
	free(text);
	return pid > 0;
}

/* In a build tree, it is beside the command. */
static bool find_module(struct module *module, const char *file)
{
	char self[PATH_MAX] = "", beside[PATH_MAX + sizeof("/pmcx.ko")];

	if (!inspect(module, file ?: "pmcx"))
		return false;
	module->installed = !file && *module->path;
	if (file || module->installed || readlink("/proc/self/exe", self, sizeof(self) - 1) < 0)
		return true;
	snprintf(beside, sizeof(beside), "%s/pmcx.ko", dirname(self));
	return inspect(module, beside);
}

static bool check_built(const struct module *module)
{
	struct utsname kernel;
	char headers[PATH_MAX];

	uname(&kernel);
	if (!strcmp(module->release, kernel.release))
		return true;
	if (*module->release)
		finding("module", VERDICT_FAIL, "not built for this kernel: %s is for %s",
			module->path, module->release);
	else
		finding("module", VERDICT_FAIL, "not built for this kernel");

	snprintf(headers, sizeof(headers), "/lib/modules/%s/build/Makefile", kernel.release);
	if (access(headers, F_OK))
		next("sudo apt install linux-headers-%s  # or dnf install kernel-devel",
		     kernel.release);
	next("sudo dkms autoinstall  # in a source tree: make module");
	return false;
}

static bool signature_needed(void)
{
	char line[LINE_SIZE];

	return *first_line("/sys/module/module/parameters/sig_enforce", line) == 'Y' ||
	       lockdown_level();
}

/* The kernel shows its keys only to root, and a module names its key only by the issuer. */
static void check_key(const struct module *module, bool *loadable)
{
	char *keys = read_file("/proc/keys"), *rest = keys;
	bool visible = false, found = false;
	char name[LINE_SIZE + 4];

	snprintf(name, sizeof(name), " %s: ", module->signer);
	for (const char *line; (line = strsep(&rest, "\n"));) {
		visible |= !!strstr(line, " asymmetri ");
		found |= strstr(line, " asymmetri ") && strstr(line, name);
	}
	free(keys);

	*loadable = found || (!visible && geteuid());
	if (found) {
		finding("signature", VERDICT_OK, "a key called \"%s\" is enrolled", module->signer);
	} else if (*loadable) {
		finding("signature", VERDICT_NOTE, "only root can see whether \"%s\" is enrolled",
			module->signer);
		next("sudo pmcx doctor");
	} else {
		finding("signature", VERDICT_FAIL, "key not enrolled: the kernel lacks \"%s\"",
			module->signer);
		next("sudo mokutil --import /var/lib/dkms/mok.pub  # then reboot, and confirm");
	}
}

static bool check_signature(const struct module *module)
{
	bool loadable = !signature_needed();

	if (!loadable && *module->signer) {
		check_key(module, &loadable);
	} else if (!loadable) {
		finding("signature", VERDICT_FAIL,
			"unsigned: this kernel loads only signed modules, and %s is not one",
			module->path);
		next("sudo apt install --reinstall openssl pmcx-dkms  # DKMS signs what it builds");
	}
	return loadable;
}

static void explain_absence(const char *file)
{
	struct module module = {};
	char line[LINE_SIZE];

	if (!find_module(&module, file)) {
		finding("module", VERDICT_FAIL, "not loaded, and only modinfo could tell why");
		next("sudo apt install kmod  # in a container, run pmcx doctor on the host");
		return;
	}
	if (!check_built(&module) || !check_signature(&module))
		return;

	if (*first_line("/proc/sys/kernel/modules_disabled", line) == '1') {
		finding("module", VERDICT_FAIL, "not loaded, and kernel.modules_disabled is set");
		next("sudo reboot  # pmcx must load before that is set");
		return;
	}
	finding("module", VERDICT_FAIL, "not loaded");
	if (module.installed)
		next("sudo modprobe pmcx");
	else
		next("sudo insmod %s", module.path);
}

bool check_module(const char *file)
{
	char version[LINE_SIZE];

	if (!*first_line("/sys/module/pmcx/version", version)) {
		explain_absence(file);
		return false;
	}
	if (!strcmp(version, PMCX_VERSION)) {
		finding("module", VERDICT_OK, "%s is loaded", version);
		return true;
	}
	finding("module", VERDICT_NOTE, "%s is loaded, and the command is " PMCX_VERSION, version);
	next("sudo modprobe -r pmcx && sudo modprobe pmcx  # once nothing uses it");
	return true;
}
