// SPDX-License-Identifier: GPL-2.0
/* A set that nobody reads while cgroups come and go; one at its limit, and one past it. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/machine.h"
#include "lib/sets.h"
#include "stress.h"

#define ROUNDS	1000000ULL
#define SLACK	20000

/* More removed cgroups than a set keeps for its next table. */
#define CHURN	5000

static const char *name_of(unsigned int number)
{
	static char name[16];

	snprintf(name, sizeof(name), "%u", number);
	return name;
}

static struct pmcx_set *open_top(void)
{
	return open_set("instructions:u", .scope = PMCX_SCOPE_CGROUP,
			.target = MUST(open(".", O_RDONLY | O_DIRECTORY)));
}

static void spin_in(unsigned int number)
{
	char path[32];

	snprintf(path, sizeof(path), "%u/cgroup.procs", number);
	MUST(write_text(path, "0"));
	spin(ROUNDS);
	MUST(write_text(CGROUP_ROOT "/cgroup.procs", "0"));
}

/* Nothing but spin_in() has run below the top, once, and the row for that must show it. */
static void expect_whole(const char *which, struct pmcx_set *set)
{
	const struct pmcx_table *table = set ? pmcx_set_table(set) : NULL;
	unsigned int busy = 0;

	if (!table)
		fail("%s: %s", which, pmcx_error());
	for (unsigned int row = 0; row < table->nr_rows; row++) {
		if (table->counts[row].status)
			fail("%s: row %u has status %#x", which, row, table->counts[row].status);
		busy += count_near(2 * ROUNDS, SLACK, table->counts[row].value);
	}
	if (table->nr_rows != PMCX_MAX_CGROUPS + 1 || busy != 2)
		fail("%s: %u rows, of which %u have the loop", which, table->nr_rows, busy);
}

static void churn(void)
{
	struct pmcx_set *set = open_top();
	const struct pmcx_table *table;

	for (unsigned int i = 0; i < CHURN; i++) {
		MUST(mkdir(name_of(i), 0755));
		if (!i)
			spin_in(i);
		MUST(rmdir(name_of(i)));
	}
	table = pmcx_set_table(set);
	if (table->nr_rows >= CHURN / 2 || table->counts->status ||
	    !count_near(2 * ROUNDS, SLACK, table->counts->value))
		fail("after the churn: %u rows, and a count of %llu with status %#x",
		     table->nr_rows, table->counts->value, table->counts->status);
	pmcx_set_close(set);
}

int main(void)
{
	struct pmcx_set *early, *late;

	MUST(chdir(CGROUP_TOP));
	churn();
	early = open_top();
	for (unsigned int i = 1; i <= PMCX_MAX_CGROUPS; i++) {
		MUST(mkdir(name_of(i), 0755));
		if (i % 2048 == 0)
			dprintf(STDOUT_FILENO, "%u cgroups at %.1f s\n", i, seconds());
	}
	late = open_top();
	spin_in(PMCX_MAX_CGROUPS);
	expect_whole("the set that saw them come", early);
	expect_whole("the set that found them", late);

	MUST(mkdir(name_of(0), 0755));
	if (open_top() || errno != ERANGE || pmcx_last_refusal()->detail != PMCX_MAX_CGROUPS)
		fail("a set of one more was not refused with the limit");
	printf("%s\n", pmcx_error());
	spin_in(0);
	if (!(first_count(late).status & PMCX_COUNT_MISSED))
		fail("an open set is not marked after one more");
	return 0;
}
