// SPDX-License-Identifier: GPL-2.0
#include <linux/miscdevice.h>
#include <linux/module.h>

#include "caps.h"
#include "client.h"
#include "counter/counter.h"
#include "msr/msr.h"
#include "power.h"

static struct miscdevice pmcx_device = {
	.minor	= MISC_DYNAMIC_MINOR,
	.name	= "pmcx",
	.fops	= &pmcx_device_fops,
	.mode	= 0660,
};

static int __init pmcx_init(void)
{
	int err;

	pmcx_caps_init();

	err = pmcx_counter_init();
	if (err)
		return err;
	err = pmcx_msr_init();
	if (err)
		goto exit_counter;
	err = pmcx_power_init();
	if (err)
		goto exit_msr;
	err = misc_register(&pmcx_device);
	if (err)
		goto exit_power;
	return 0;

exit_power:
	pmcx_power_exit();
exit_msr:
	pmcx_msr_exit();
exit_counter:
	pmcx_counter_exit();
	return err;
}
module_init(pmcx_init);

static void __exit pmcx_exit(void)
{
	misc_deregister(&pmcx_device);
	pmcx_power_exit();
	pmcx_msr_exit();
	pmcx_counter_exit();
}
module_exit(pmcx_exit);

MODULE_DESCRIPTION("Allowlisted MSRs and raw performance counters through /dev/pmcx");
MODULE_LICENSE("GPL");
MODULE_VERSION(PMCX_VERSION);
