// SPDX-License-Identifier: LGPL-2.1-or-later
/* pmcx policy: the site policy, and what it comes to for the caller. */
#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <string.h>

#include "commands.h"
#include "common/cli.h"
#include "policy/file.h"

static const char help[] =
	"Usage: pmcx policy check [--group GROUP] FILE\n"
	"       pmcx policy load [--group GROUP] FILE\n"
	"       pmcx policy show | reset | query REGISTER\n"
	"       pmcx policy revoke (PID | --holder ID | all)\n"
	"FILE is a policy or an msr-safe allowlist; - is standard input.\n"
	"\n"
	"  check   report errors, and each rule that the ceiling narrows;\n"
	"          needs neither the module nor root\n"
	"  load    replace the site policy; with --group, FILE is for that group only\n"
	"  show    print the site policy, as a file that load takes\n"
	"  reset   go back to the default rights\n"
	"  query   say what the caller may do with a register, without touching it\n"
	"  revoke  undo the writes of a holder that \"pmcx info\" lists\n";

static int check(const char *name, uint32_t gid)
{
	struct cli_policy_file file = { .name = name, .gid = gid, .notes = stdout };
	unsigned int writable = 0, unknown = 0;

	cli_policy_read(&file);
	for (unsigned int i = 0; i < file.policy.nr_rules; i++) {
		writable += !!file.policy.rules[i].write_mask;
		unknown += !pmcx_register_find(file.policy.rules[i].msr);
	}
	cli_print_text(stdout, name);
	printf(": rules: %u, writable: %u, not in the catalogue: %u, narrowed or left out: %u\n",
	       file.policy.nr_rules, writable, unknown, file.narrowed);
	pmcx_policy_free(&file.policy);
	return EXIT_SUCCESS;
}

static int load(const char *name, uint32_t gid)
{
	struct cli_policy_file file = { .name = name, .gid = gid };

	cli_policy_read(&file);
	cli_check(pmcx_policy_load(cli_check(cli_open(O_RDWR)), &file.policy));
	if (file.narrowed)
		cli_warn("loaded, with %u of its rules narrowed or left out; see: pmcx policy check %s",
			 file.narrowed, name);
	pmcx_policy_free(&file.policy);
	return EXIT_SUCCESS;
}

static int reset(void)
{
	const struct pmcx_policy policy = { .budget = PMCX_DEFAULT_BUDGET };

	cli_check(pmcx_policy_load(cli_check(cli_open(O_RDWR)), &policy));
	return EXIT_SUCCESS;
}

/* The bits of the fields that lie wholly in @mask. */
static uint64_t whole_fields(uint32_t msr, uint64_t mask)
{
	uint64_t bits = 0;

	cli_for_each_field(field, msr)
		if (!(pmcx_field_mask(field) & ~mask))
			bits |= pmcx_field_mask(field);
	return bits;
}

static void print_rule(const struct pmcx_rule *rule)
{
	const struct pmcx_register *reg = pmcx_register_find(rule->msr);
	const uint64_t ceiling = reg ? pmcx_register_ceiling(reg) : UINT64_MAX;
	const uint64_t mask = rule->write_mask & ceiling;
	char name[PMCX_REGISTER_NAME_MAX];

	pmcx_register_name(rule->msr, name);
	if (!mask || mask == ceiling) {
		printf("%s %s\n", mask ? "write" : "read", name);
	} else if (mask != whole_fields(rule->msr, mask)) {
		printf("write %s mask %#" PRIx64 "\n", name, mask);
	} else {
		fputs("write", stdout);
		cli_for_each_field(field, rule->msr)
			if (pmcx_field_mask(field) & mask)
				printf(" %s.%s", name, field->name);
		putchar('\n');
	}
}

static void print_group(uint32_t gid)
{
	const struct group *group = getgrgid(gid);
	uint64_t number;

	/* By number, if the name would not be read back as it is. */
	if (group && !strpbrk(group->gr_name, " \t#") && pmcx_number_parse(group->gr_name, &number))
		printf("\ngroup %s\n", group->gr_name);
	else
		printf("\ngroup %u\n", gid);
}

/* By group, with PMCX_EVERYONE first. */
static int compare_groups(uint32_t a, uint32_t b)
{
	return (a + 1 > b + 1) - (a + 1 < b + 1);
}

static int compare_rules(const void *first, const void *second)
{
	const struct pmcx_rule *a = first, *b = second;

	return compare_groups(a->gid, b->gid) ?: (a->msr > b->msr) - (a->msr < b->msr);
}

static int compare_grants(const void *first, const void *second)
{
	const struct pmcx_grant *a = first, *b = second;

	return compare_groups(a->gid, b->gid);
}

static void print_sections(const struct pmcx_policy *policy)
{
	const struct pmcx_grant *grant = policy->grants, *grants_end = grant + policy->nr_grants;
	const struct pmcx_rule *rule = policy->rules, *rules_end = rule + policy->nr_rules;

	qsort(policy->grants, policy->nr_grants, sizeof(*grant), compare_grants);
	qsort(policy->rules, policy->nr_rules, sizeof(*rule), compare_rules);
	while (grant < grants_end || rule < rules_end) {
		uint32_t gid = rule < rules_end ? rule->gid : grant->gid;

		if (grant < grants_end && compare_groups(grant->gid, gid) < 0)
			gid = grant->gid;
		if (gid != PMCX_EVERYONE)
			print_group(gid);
		for (; grant < grants_end && grant->gid == gid; grant++)
			printf("grant%s%s\n", grant->rights & PMCX_RIGHT_KERNEL ? " kernel" : "",
			       grant->rights & PMCX_RIGHT_SYSTEM ? " system" : "");
		for (; rule < rules_end && rule->gid == gid; rule++)
			print_rule(rule);
	}
}

static int show(void)
{
	struct pmcx_policy policy;

	cli_check(pmcx_policy_get(cli_check(cli_open(O_RDONLY)), &policy));
	printf("%s %d\n", CLI_POLICY_MAGIC, CLI_POLICY_VERSION);
	if (policy.budget != PMCX_DEFAULT_BUDGET)
		printf("budget %u\n", policy.budget);
	else if (!policy.nr_rules && !policy.nr_grants)
		puts("# No site policy is loaded: the default rights apply.");
	print_sections(&policy);
	pmcx_policy_free(&policy);
	return EXIT_SUCCESS;
}

static int query(const char *text)
{
	const struct pmcx_bits bits = cli_bits(text);
	const int dev = cli_check(cli_open(O_RDWR));
	uint64_t writable;
	struct pmcx_cpus cpus;

	cli_usable_cpus(dev, bits.msr, &cpus);
	cli_check(pmcx_msr_query(dev, pmcx_cpus_next(&cpus, -1), bits.msr, 0, 0, &writable));
	print_rule(&(struct pmcx_rule){ .msr = bits.msr, .write_mask = writable & bits.mask });
	return EXIT_SUCCESS;
}

static int revoke_holds(const char *whose)
{
	const pid_t pid = strcmp(whose, "all") ? (pid_t)cli_number("PID", whose, 1, INT32_MAX) : 0;

	cli_check(pmcx_hold_revoke(cli_check(cli_open(O_RDWR)), pid));
	return EXIT_SUCCESS;
}

/* Each has one of the three functions, by its operand. */
static const struct action {
	const char *name;
	const char *operand;
	int (*on_file)(const char *name, uint32_t gid);
	int (*on_word)(const char *word);
	int (*alone)(void);
} actions[] = {
	{ "check", "one file", .on_file = check },
	{ "load", "one file", .on_file = load },
	{ "show", "no argument", .alone = show },
	{ "reset", "no argument", .alone = reset },
	{ "query", "one register", .on_word = query },
	{ "revoke", "one PID, or all", .on_word = revoke_holds },
};

static int act(const struct action *action, int count, char **operands, uint32_t gid)
{
	if (count != !action->alone)
		cli_misuse("%s takes %s", action->name, action->operand);
	if (action->on_file)
		return action->on_file(operands[0], gid);
	if (gid != PMCX_EVERYONE)
		cli_misuse("--group is for check and load");
	return action->alone ? action->alone() : action->on_word(operands[0]);
}

int cmd_policy(int argc, char **argv)
{
	static const struct option options[] = {
		{ "group", required_argument, NULL, 'g' },
		{ "holder", required_argument, NULL, 'i' },
		{}
	};
	uint32_t gid = PMCX_EVERYONE;
	uint64_t holder = 0;
	int option;

	while ((option = cli_option(argc, argv, "", options, help)) != -1) {
		if (option == 'g')
			cli_check(cli_group(optarg, &gid));
		else
			holder = cli_number("the ID", optarg, 1, UINT64_MAX);
	}
	if (holder) {
		if (argc - optind != 1 || strcmp(argv[optind], "revoke") != 0 ||
		    gid != PMCX_EVERYONE)
			cli_misuse("--holder goes with revoke, and nothing else");
		cli_check(pmcx_hold_revoke_holder(cli_check(cli_open(O_RDWR)), holder));
		return EXIT_SUCCESS;
	}
	for (size_t i = 0; i < ARRAY_SIZE(actions) && optind < argc; i++)
		if (!strcmp(argv[optind], actions[i].name))
			return act(&actions[i], argc - optind - 1, argv + optind + 1, gid);
	cli_misuse("say check, load, show, reset, query or revoke");
}
