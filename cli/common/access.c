// SPDX-License-Identifier: LGPL-2.1-or-later
#include "common/access.h"
#include "common/cli.h"

/* CPUs that fail alike are reported once. */
static bool collect(struct pmcx_batch *batch, const struct pmcx_cpus *cpus, uint64_t *values,
		    struct pmcx_cpus *good)
{
	const struct pmcx_msr_result *results = pmcx_batch_results(batch);
	uint32_t reported = PMCX_REASON_NONE;
	size_t i = 0;

	pmcx_for_each_cpu(cpu, cpus) {
		if (!pmcx_batch_status(batch, i)) {
			values[cpu] = results[i].value;
			pmcx_cpus_add(good, cpu);
		} else if (results[i].reason != reported) {
			reported = results[i].reason;
			cli_warn("%s", pmcx_error());
		}
		i++;
	}
	return !reported;
}

bool cli_read_cpus(int dev, uint32_t msr, const struct pmcx_cpus *cpus, uint64_t *values,
		   struct pmcx_cpus *good)
{
	const struct pmcx_msr_op op = { .msr = msr };
	struct pmcx_batch *batch = lib_batch_on(dev, cpus, &op, 1, 0);
	bool complete = false;

	*good = (struct pmcx_cpus){};
	if (batch && (!pmcx_batch_run(batch) || pmcx_last_refusal()->index != PMCX_NO_INDEX))
		complete = collect(batch, cpus, values, good);
	else
		cli_warn("%s", pmcx_error());
	if (batch)
		pmcx_batch_close(batch);
	return complete;
}
