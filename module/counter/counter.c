// SPDX-License-Identifier: GPL-2.0
/* Setting up and taking down the counters' parts. */
#include "counter.h"
#include "meter.h"
#include "moves.h"
#include "page.h"
#include "probe.h"
#include "roster.h"
#include "set.h"

void pmcx_counter_info(struct pmcx_info *info)
{
	pmcx_pool_info(info);
	info->sets = atomic_read(&pmcx_nr_sets);
}

void pmcx_counter_cpu_changed(bool online)
{
	pmcx_meter_set_online(online);
	pmcx_page_leave_cpu();
	if (online)
		pmcx_pool_kick();
}

int __init pmcx_counter_init(void)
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

void pmcx_counter_exit(void)
{
	pmcx_probes_exit();
	pmcx_moves_exit();
	pmcx_roster_exit();
	pmcx_pool_exit();
	rcu_barrier();
	pmcx_meter_exit();
	pmcx_event_exit();
}
