// SPDX-License-Identifier: LGPL-2.1-or-later
/* pmcx run: a job with a narrowed descriptor. */
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include "commands.h"
#include "common/child.h"
#include "common/cli.h"
#include "common/job.h"
#include "common/policy_file.h"

static const char help[] =
	"Usage: pmcx run --policy FILE [-C CPUS] [--user USER] -- COMMAND\n"
	"Run COMMAND with a descriptor in PMCX_FD that has those of the caller's rights\n"
	"which FILE names. When COMMAND ends, its writes are undone.\n"
	"\n"
	"      --policy FILE  a policy or an msr-safe allowlist\n"
	"  -C, --cpu CPUS     the CPUs whose registers it may use; by default all\n"
	"      --user USER    run as USER, who needs no access to the device\n";

/* Above the descriptors that a shell script may redirect. */
#define JOB_FD_MIN	10

struct job {
	int dev;
	const struct passwd *user;
};

static const struct passwd *find_user(const char *name)
{
	const struct passwd *user = getpwnam(name);
	uint64_t uid;

	if (!user && !pmcx_number_parse(name, &uid) && uid < UINT32_MAX)
		user = getpwuid(uid);
	if (!user)
		cli_die("no user '%s' on this machine", name);
	return user;
}

/* Before the device is opened, so that the site's entries for these groups apply. */
static void join_groups_of(const struct passwd *user)
{
	if (initgroups(user->pw_name, user->pw_gid) || setgid(user->pw_gid))
		cli_die("cannot become %s: %m; run as root", user->pw_name);
}

static bool is_for_job(uint32_t gid)
{
	return gid == PMCX_EVERYONE || gid == getegid() || group_member(gid);
}

/* Leaves the rules that are for the job, and returns the rights that are. */
static uint32_t select_for_job(struct pmcx_policy *policy)
{
	unsigned int kept = 0;
	uint32_t rights = 0;

	for (unsigned int i = 0; i < policy->nr_rules; i++) {
		if (!is_for_job(policy->rules[i].gid))
			continue;
		policy->rules[kept] = policy->rules[i];
		policy->rules[kept++].gid = PMCX_EVERYONE;
	}
	policy->nr_rules = kept;
	for (unsigned int i = 0; i < policy->nr_grants; i++)
		if (is_for_job(policy->grants[i].gid))
			rights |= policy->grants[i].rights;
	return rights;
}

static void narrow(int dev, struct cli_policy_file *file, const struct pmcx_cpus *cpus)
{
	struct pmcx_policy *policy = &file->policy;
	const uint32_t rights = select_for_job(policy);

	if (!policy->nr_rules && !rights)
		cli_die("%s has no entry or grant for the job's groups", file->name);
	cli_check(pmcx_narrow(dev, policy->rules, policy->nr_rules, cpus, rights));
	pmcx_policy_free(policy);
}

static void enter_job(void *data)
{
	const struct job *job = data;
	const struct passwd *user = job->user;
	const int fd = fcntl(job->dev, F_DUPFD, JOB_FD_MIN);
	char number[16];

	sprintf(number, "%d", fd);
	if (fd < 0 || setenv("PMCX_FD", number, 1))
		cli_die("cannot pass the descriptor on: %m");
	if (user && (setuid(user->pw_uid) || setenv("HOME", user->pw_dir, 1) ||
		     setenv("USER", user->pw_name, 1) || setenv("LOGNAME", user->pw_name, 1)))
		cli_die("cannot become %s: %m", user->pw_name);
}

/* Processes that the job left behind still have the descriptor, and may be writing. */
static int end_job(int dev, int status)
{
	static const struct pmcx_rule none;

	status = cli_release(dev, PMCX_RELEASE_ALL, status);
	cli_check(pmcx_narrow(dev, &none, 0, NULL, 0));
	return status;
}

int cmd_run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "policy", required_argument, NULL, 'p' },
		{ "cpu", required_argument, NULL, 'C' },
		{ "user", required_argument, NULL, 'u' },
		{}
	};
	struct cli_policy_file file = { .gid = PMCX_EVERYONE };
	struct pmcx_cpus cpus = {};
	struct cli_child child;
	struct job job = {};
	int option;

	while ((option = cli_option(argc, argv, "+C:", options, help)) != -1) {
		if (option == 'p')
			file.name = optarg;
		else if (option == 'C')
			cli_cpus(&cpus, optarg);
		else
			job.user = find_user(optarg);
	}
	if (!file.name || optind == argc)
		cli_misuse("give --policy FILE and a command");
	if (cli_in_job())
		cli_die("this is a job already; unset PMCX_FD to start one from your own rights");

	cli_policy_read(&file);
	if (job.user)
		join_groups_of(job.user);
	job.dev = cli_check(pmcx_open(O_RDWR));
	narrow(job.dev, &file, pmcx_cpus_count(&cpus) ? &cpus : NULL);

	cli_child_fork(&child, argv + optind, enter_job, &job);
	cli_child_start(&child);
	return end_job(job.dev, cli_child_wait(&child));
}
