// SPDX-License-Identifier: GPL-2.0
/* A set that nobody reads while cgroups come and go; sets at their limit, and past it. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/machine.h"
#include "lib/sets.h"
#include "stress.h"

#define ROUNDS	1000000ULL
#define SLACK	20000

/* More removed cgroups than a set keeps for its next table. */
#define CHURN	5000

/* Enough of them for a full set to make room twice. */
#define SHORT_CHURN	600

static const char *name_of(unsigned int number)
{
	static char name[16];

	snprintf(name, sizeof(name), "user/%u", number);
	return name;
}

static struct pmcx_set *open_top(const char *top, unsigned int flags)
{
	struct pmcx_set *set = open_set("instructions:u", .scope = PMCX_SCOPE_CGROUP,
					.flags = flags,
					.target = MUST(open(top, O_RDONLY | O_DIRECTORY)));

	if (!set)
		fail("a set of %s: %s", top, pmcx_error());
	return set;
}

static void spin_in(const char *cgroup)
{
	char path[32];

	snprintf(path, sizeof(path), "%s/cgroup.procs", cgroup);
	MUST(write_text(path, "0"));
	spin(ROUNDS);
	MUST(write_text(CGROUP_ROOT "/cgroup.procs", "0"));
}

static const struct pmcx_table *exact_table(struct pmcx_set *set)
{
	const struct pmcx_table *table = pmcx_set_table(set);

	if (!table)
		fail("%s", pmcx_error());
	for (unsigned int row = 0; row < table->nr_rows; row++)
		if (table->counts[row].status)
			fail("row %u has status %#x", row, table->counts[row].status);
	return table;
}

/* Nothing but spin_in() has run in the cgroup of that @name. The top one's is "". */
static void expect_row(const struct pmcx_table *table, const char *name, unsigned int spins,
		       uint32_t flags)
{
	unsigned int row = 0;

	while (strcmp(table->names + table->rows[row].name, name) != 0)
		if (++row == table->nr_rows)
			fail("'%s' has no row", name);
	if (!count_near(2 * ROUNDS * spins, SLACK * spins, table->counts[row].value) ||
	    table->rows[row].flags != flags)
		fail("'%s' has %llu and flags %#x after %u loops", name, table->counts[row].value,
		     table->rows[row].flags, spins);
}

/* Returns what that cost the machine, with the work that it left to the sets' workers. */
static uint64_t come_and_go(unsigned int first, unsigned int count)
{
	struct pmcx_set *machine = open_set("instructions", .scope = PMCX_SCOPE_CPUS);
	uint64_t cost;

	for (unsigned int i = first; i < first + count; i++) {
		MUST(mkdir(name_of(i), 0755));
		MUST(rmdir(name_of(i)));
		usleep(100);
	}
	cost = first_count(machine).value;
	pmcx_set_close(machine);
	return cost;
}

static void restart_service(void)
{
	MUST(rmdir("service"));
	MUST(mkdir("service", 0755));
	spin_in("service");
}

static void churn(void)
{
	struct pmcx_set *by_id = open_top(".", 0), *by_path = open_top(".", PMCX_SET_BY_PATH);
	const struct pmcx_table *table;

	spin_in("service");
	expect_row(exact_table(by_id), "service", 1, 0);
	expect_row(exact_table(by_path), "service", 1, 0);
	restart_service();
	restart_service();
	MUST(mkdir("user/brief", 0755));
	spin_in("user/brief");
	MUST(rmdir("user/brief"));
	come_and_go(0, CHURN);

	table = exact_table(by_id);
	if (table->nr_rows >= CHURN / 2)
		fail("%u rows after the churn", table->nr_rows);
	expect_row(table, "", 4, PMCX_ROW_UNLISTED);
	expect_row(table, "user", 1, PMCX_ROW_UNLISTED);
	expect_row(table, "service", 1, PMCX_ROW_REMOVED);
	expect_row(exact_table(by_path), "service", 3, 0);
	pmcx_set_close(by_id);
	pmcx_set_close(by_path);
}

static void expect_full(struct pmcx_set *set, unsigned int spins, uint32_t flags)
{
	const struct pmcx_table *table = exact_table(set);

	if (table->nr_rows != PMCX_MAX_CGROUPS + 1)
		fail("a full set has %u rows", table->nr_rows);
	expect_row(table, "", spins, flags);
}

/* The user's cgroups took all the rows that they could before "newcomer" was made. */
static void expect_fair(struct pmcx_set *set)
{
	const struct pmcx_table *table = exact_table(set);

	expect_row(table, "", 3, 0);
	expect_row(table, "user", 2, PMCX_ROW_UNLISTED);
	expect_row(table, "newcomer", 1, 0);
}

int main(void)
{
	struct pmcx_set *early, *late, *around, *later_around;
	uint64_t usual, at_limit;

	MUST(chdir(CGROUP_TOP));
	MUST(mkdir("user", 0755));
	MUST(mkdir("service", 0755));
	churn();

	early = open_top("user", 0);
	around = open_top(".", PMCX_SET_BY_PATH);
	for (unsigned int i = 1; i <= PMCX_MAX_CGROUPS; i++) {
		MUST(mkdir(name_of(i), 0755));
		if (i % 2048 == 0)
			dprintf(STDOUT_FILENO, "%u cgroups at %.1f s\n", i, seconds());
	}
	late = open_top("user", 0);
	later_around = open_top(".", PMCX_SET_BY_PATH);
	spin_in(name_of(PMCX_MAX_CGROUPS));
	expect_full(early, 1, 0);
	expect_full(late, 1, 0);
	expect_row(exact_table(late), strchr(name_of(PMCX_MAX_CGROUPS), '/') + 1, 1, 0);

	MUST(mkdir(name_of(0), 0755));
	spin_in(name_of(0));
	expect_full(early, 2, PMCX_ROW_UNLISTED);
	pmcx_set_close(early);
	pmcx_set_close(late);

	MUST(mkdir("newcomer", 0755));
	spin_in("newcomer");
	expect_fair(around);
	expect_fair(later_around);
	pmcx_set_close(later_around);

	at_limit = come_and_go(2 * PMCX_MAX_CGROUPS, SHORT_CHURN);
	pmcx_set_close(around);
	usual = come_and_go(2 * PMCX_MAX_CGROUPS, SHORT_CHURN);
	printf("a cgroup comes and goes in %llu instructions, and %llu beside a full set\n",
	       1ULL * usual / SHORT_CHURN, 1ULL * at_limit / SHORT_CHURN);
	if (at_limit > 2 * usual)
		fail("a full set makes cgroups dear");
	return 0;
}
