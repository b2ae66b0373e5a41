// SPDX-License-Identifier: GPL-2.0
#include "catalogue.h"
#include "lease.h"
#include "lock.h"
#include "msr.h"
#include "policy.h"
#include "resctrl.h"

int __init pmcx_msr_init(void)
{
	int err;

	err = pmcx_catalogue_init();
	if (err)
		return err;
	err = pmcx_leases_init();
	if (err)
		goto exit_catalogue;
	err = pmcx_resctrl_init();
	if (err)
		goto exit_leases;
	pmcx_lock_init();
	return 0;

exit_leases:
	pmcx_leases_exit();
exit_catalogue:
	pmcx_catalogue_exit();
	return err;
}

/* Every descriptor pins the module, so nothing is held any more. */
void pmcx_msr_exit(void)
{
	pmcx_lock_exit();
	pmcx_resctrl_exit();
	pmcx_leases_exit();
	pmcx_policy_exit();
	pmcx_catalogue_exit();
}
