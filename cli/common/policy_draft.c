// SPDX-License-Identifier: LGPL-2.1-or-later
#include <errno.h>
#include "catalogue/reused.h"
#include <string.h>

#include "common/cli.h"
#include "common/policy_draft.h"

int draft_add_rule(struct draft *draft, uint32_t msr, uint64_t write_mask)
{
	struct draft_entry *entry = draft->entries + draft->nr_entries;

	/* Neighbouring fields of a register count as one entry. */
	if (!draft->allowlist && draft->nr_entries && entry[-1].line == draft->line &&
	    entry[-1].rule.msr == msr && write_mask & ~entry[-1].rule.write_mask) {
		entry[-1].rule.write_mask |= write_mask;
		return 0;
	}
	if (draft->nr_entries == PMCX_MAX_RULES)
		return pmcx_fail(-ERANGE, "past the limit of %d entries", PMCX_MAX_RULES);
	*entry = (struct draft_entry){ { msr, draft->gid, write_mask }, draft->line,
				       draft->by_address };
	draft->nr_entries++;
	return 0;
}

int draft_add_grant(struct draft *draft, uint32_t rights)
{
	unsigned int i = 0;

	while (i < draft->nr_grants && draft->grants[i].gid != draft->gid)
		i++;
	if (i == PMCX_MAX_GRANTS)
		return pmcx_fail(-ERANGE, "past the limit of %d groups with grants",
				 PMCX_MAX_GRANTS);
	if (i == draft->nr_grants)
		draft->grants[draft->nr_grants++] = (struct pmcx_grant){ .gid = draft->gid };
	draft->grants[i].rights |= rights;
	return 0;
}

static void note(const struct draft *draft, const struct draft_entry *entry, const char *format,
		 unsigned long long number)
{
	FILE *notes = draft->file->notes;
	char name[PMCX_REGISTER_NAME_MAX];

	if (!notes)
		return;
	cli_print_text(notes, draft->file->name);
	fprintf(notes, ":%u: %s: ", entry->line, pmcx_register_name(entry->rule.msr, name));
	fprintf(notes, format, number);
	putc('\n', notes);
}

#define LEFT_OUT	"left out: it controls the kernel or holds its addresses"
#define ELSEWHERE	"; some older Intel CPUs have another register there, and keep the entry"

static const char *const under_lease[] = {
	[PMCX_LEASE_PMU] = "narrowed to writes under the core PMU lease",
	[PMCX_LEASE_QOS] = "narrowed to writes under the QoS lease",
};

/* Returns false if nothing is left of the entry. */
static bool fit_under_ceiling(const struct draft *draft, struct draft_entry *entry)
{
	const struct pmcx_register *reg = pmcx_register_find(entry->rule.msr);
	const uint64_t asked = entry->rule.write_mask;
	bool leased;

	if (!reg)
		return true;
	if (reg->access == PMCX_ACCESS_FORBIDDEN) {
		note(draft, entry, pmcx_reuse_find(entry->rule.msr) ? LEFT_OUT ELSEWHERE : LEFT_OUT,
		     0);
		draft->file->narrowed++;
		return false;
	}

	entry->rule.write_mask &= pmcx_register_ceiling(reg);
	if (entry->rule.write_mask != asked)
		note(draft, entry, entry->rule.write_mask ? "write mask narrowed to %#llx" :
							    "narrowed to reading",
		     entry->rule.write_mask);

	/* Whoever gave only the address may count on a write that needs no lease. */
	leased = entry->rule.write_mask && entry->by_address && reg->by_name && reg->lease;
	if (leased)
		note(draft, entry, under_lease[reg->lease], 0);
	draft->file->narrowed += leased || entry->rule.write_mask != asked;
	return true;
}

static int compare_entries(const void *first, const void *second)
{
	const struct draft_entry *a = first, *b = second;

	if (a->rule.msr != b->rule.msr)
		return a->rule.msr < b->rule.msr ? -1 : 1;
	if (a->rule.gid != b->rule.gid)
		return a->rule.gid < b->rule.gid ? -1 : 1;
	return (int)a->line - (int)b->line;
}

/* Our own lines add up. In an allowlist, two masks for one address are a mistake. */
static int merge(struct draft *draft, struct pmcx_policy *policy)
{
	const struct draft_entry *end = draft->entries + draft->nr_entries, *first = NULL;
	char name[PMCX_REGISTER_NAME_MAX];

	for (const struct draft_entry *entry = draft->entries; entry < end; entry++) {
		const struct pmcx_rule *rule = &entry->rule;

		if (!first || first->rule.msr != rule->msr || first->rule.gid != rule->gid) {
			first = entry;
			policy->rules[policy->nr_rules++] = *rule;
		} else if (!draft->allowlist) {
			policy->rules[policy->nr_rules - 1].write_mask |= rule->write_mask;
		} else if (rule->write_mask == first->rule.write_mask) {
			note(draft, entry, "repeats line %llu", first->line);
		} else {
			draft->line = entry->line;
			return pmcx_fail(-EINVAL, "%s has another write mask on line %u; keep one",
					 pmcx_register_name(rule->msr, name), first->line);
		}
	}
	return 0;
}

int draft_finish(struct draft *draft)
{
	struct pmcx_policy *policy = &draft->file->policy;
	unsigned int kept = 0;

	for (unsigned int i = 0; i < draft->nr_entries; i++)
		if (fit_under_ceiling(draft, &draft->entries[i]))
			draft->entries[kept++] = draft->entries[i];
	draft->nr_entries = kept;
	qsort(draft->entries, kept, sizeof(draft->entries[0]), compare_entries);

	policy->nr_grants = draft->nr_grants;
	policy->grants = cli_allocated(calloc(policy->nr_grants + 1, sizeof(*policy->grants)));
	memcpy(policy->grants, draft->grants, policy->nr_grants * sizeof(*policy->grants));
	policy->rules = cli_allocated(calloc(kept + 1, sizeof(*policy->rules)));
	return merge(draft, policy);
}
