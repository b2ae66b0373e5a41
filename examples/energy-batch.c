// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Prints the power of each package over one second, with a batch that reads one
 * CPU of each. Needs root, or the site's system grant.
 */
#include <err.h>
#include <fcntl.h>
#include <pmcx.h>
#include <stdio.h>
#include <unistd.h>

static int check(int result)
{
	if (result < 0)
		errx(1, "%s", pmcx_error());
	return result;
}

int main(void)
{
	static struct pmcx_msr_result before[PMCX_MAX_CPUS];
	const int dev = check(pmcx_open(O_RDONLY));
	const struct pmcx_msr_result *now;
	struct pmcx_hotplug *hotplug;
	struct pmcx_msr_op op = {};
	struct pmcx_batch *batch;
	struct pmcx_cpus cpus;
	struct pmcx_info info;
	double joules;
	int marks;

	check(pmcx_info(dev, &info));
	check(pmcx_register_parse(info.vendor == PMCX_VENDOR_AMD ? "AMD_PKG_ENERGY_STATUS" :
								   "PKG_ENERGY_STATUS", &op.msr));
	check(pmcx_msr_cpus(dev, op.msr, &cpus));
	check(pmcx_cpus_one_per_domain(&cpus, PMCX_DOMAIN_PACKAGE));
	check(pmcx_energy_unit(dev, pmcx_cpus_next(&cpus, -1), op.msr, &joules));
	hotplug = pmcx_hotplug_open(dev);
	check(hotplug ? 0 : -1);
	batch = pmcx_batch_open_cpus(dev, &cpus, &op, 1, 0);
	check(batch ? 0 : -1);

	/* Each run updates the results in place. */
	now = pmcx_batch_results(batch);
	check(pmcx_batch_run(batch));
	pmcx_for_each_cpu(cpu, &cpus)
		before[cpu] = *now++;
	sleep(1);
	check(pmcx_batch_run(batch));

	/* A suspend may reset the register. */
	marks = check(pmcx_hotplug_update(hotplug));
	if (marks)
		errx(1, "the energy is not whole: %s", pmcx_mark_name(marks));

	now = pmcx_batch_results(batch);
	pmcx_for_each_cpu(cpu, &cpus) {
		const uint32_t counts = now->value - before[cpu].value;	/* it wraps at 32 bits */

		printf("package of CPU %d: %.2f W\n", cpu,
		       counts * joules * 1e9 / (double)(now->time - before[cpu].time));
		now++;
	}
	pmcx_batch_close(batch);
	pmcx_hotplug_close(hotplug);
	return close(dev);
}
