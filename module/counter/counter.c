// SPDX-License-Identifier: GPL-2.0
/* Setting up and taking down the counters' parts. */
#include "counter/counter.h"
#include "counter/meter.h"
#include "counter/moves.h"
#include "counter/page.h"
#include "counter/probe.h"
#include "counter/roster.h"
#include "counter/set.h"

static void counter_info(struct pmcx_info *info)
{
	pmcx_pool_info(info);
	info->sets = atomic_read(&pmcx_nr_sets);
}

static void cpu_changed(unsigned int cpu, bool online)
{
	local_irq_disable();
	pmcx_meter_set_online(online);
	pmcx_page_leave_cpu();
	local_irq_enable();
	if (online)
		pmcx_pool_kick();
}

static int __init counter_init(void)
{
	int err;

	err = pmcx_event_init();
	if (err)
		return err;
	err = pmcx_meter_init();
	if (err)
		goto exit_event;
	err = pmcx_roster_setup();
	if (err)
		goto exit_meter;
	pmcx_moves_init();
	pmcx_probes_init();
	err = pmcx_pool_init();
	if (err)
		goto exit_probes;
	return 0;

exit_probes:
	pmcx_probes_exit();
	pmcx_roster_exit();
exit_meter:
	pmcx_meter_exit();
exit_event:
	pmcx_event_exit();
	return err;
}

static void counter_exit(void)
{
	pmcx_probes_exit();
	pmcx_moves_exit();
	pmcx_roster_exit();
	pmcx_pool_exit();
	rcu_barrier();
	pmcx_meter_exit();
	pmcx_event_exit();
}

struct pmcx_feature pmcx_counter_feature __refdata = {
	.init		= counter_init,
	.exit		= counter_exit,
	.info		= counter_info,
	.cpu_changed	= cpu_changed,
	.set_budget	= pmcx_pool_set_budget,
};
