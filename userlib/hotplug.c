// SPDX-License-Identifier: LGPL-2.1-or-later
/* Noticing hotplug and suspend. */
#include <stdlib.h>

#include "hotplug.h"

struct pmcx_hotplug *pmcx_hotplug_open(int dev)
{
	struct pmcx_uptime request = { LIB_HEADER(request, 0) };
	int err = lib_ioctl(dev, PMCX_UPTIME, &request.header);
	struct pmcx_hotplug *hotplug;

	if (err)
		return lib_null(err);
	hotplug = calloc(1, sizeof(*hotplug) + 2 * sizeof(*hotplug->room) * request.nr_cpus);
	if (!hotplug)
		return lib_null(lib_refused(-ENOMEM, NULL));
	hotplug->dev = dev;
	hotplug->now = hotplug->room;
	hotplug->before = hotplug->room + request.nr_cpus;
	hotplug->nr_cpus = request.nr_cpus;

	err = pmcx_hotplug_update(hotplug);
	if (err < 0) {
		free(hotplug);
		return lib_null(err);
	}
	/* What happened before the opening is no mark. */
	memcpy(hotplug->before, hotplug->now, hotplug->nr_cpus * sizeof(*hotplug->now));
	hotplug->slept = false;
	return hotplug;
}

void pmcx_hotplug_close(struct pmcx_hotplug *hotplug)
{
	free(hotplug);
}

int pmcx_hotplug_update(struct pmcx_hotplug *hotplug)
{
	struct pmcx_cpu_uptime *const fresh = hotplug->before;
	struct pmcx_uptime request = {
		LIB_HEADER(request, 0),
		.cpus = (uintptr_t)fresh,
		.nr_cpus = hotplug->nr_cpus,
		.cpu_size = sizeof(*fresh),
	};
	const int err = lib_ioctl(hotplug->dev, PMCX_UPTIME, &request.header);
	uint32_t marks = 0;

	if (err)
		return err;
	hotplug->before = hotplug->now;
	hotplug->now = fresh;
	hotplug->slept = request.sleeps != hotplug->sleeps;
	hotplug->sleeps = request.sleeps;
	for (unsigned int cpu = 0; cpu < hotplug->nr_cpus; cpu++)
		marks |= pmcx_hotplug_marks(hotplug, cpu);
	return (int)marks;
}

uint32_t pmcx_hotplug_marks(const struct pmcx_hotplug *hotplug, unsigned int cpu)
{
	const bool plugged = cpu < hotplug->nr_cpus &&
			     hotplug->now[cpu].hotplugs != hotplug->before[cpu].hotplugs;

	return (plugged ? PMCX_COUNT_OFFLINE : 0) | (hotplug->slept ? PMCX_COUNT_SUSPENDED : 0);
}

bool pmcx_hotplug_online(const struct pmcx_hotplug *hotplug, unsigned int cpu)
{
	return cpu < hotplug->nr_cpus && hotplug->now[cpu].online;
}

unsigned int pmcx_hotplug_nr_cpus(const struct pmcx_hotplug *hotplug)
{
	return hotplug->nr_cpus;
}
