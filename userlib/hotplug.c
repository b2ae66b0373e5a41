// SPDX-License-Identifier: LGPL-2.1-or-later
#include <stdlib.h>

#include "internal.h"
#include "uptime.h"

int lib_uptime_init(int dev, struct lib_uptime *uptime)
{
	struct pmcx_uptime request = { LIB_HEADER(request, 0) };
	int err = lib_ioctl(dev, PMCX_UPTIME, &request.header);

	*uptime = (struct lib_uptime){ .nr_cpus = request.nr_cpus };
	if (err)
		return err;
	uptime->now = calloc(uptime->nr_cpus, sizeof(*uptime->now));
	uptime->before = calloc(uptime->nr_cpus, sizeof(*uptime->before));
	if (!uptime->now || !uptime->before)
		return lib_refused(-ENOMEM, NULL);
	err = lib_uptime_update(dev, uptime);
	return err < 0 ? err : 0;
}

void lib_uptime_free(struct lib_uptime *uptime)
{
	free(uptime->now);
	free(uptime->before);
}

int lib_uptime_update(int dev, struct lib_uptime *uptime)
{
	struct pmcx_cpu_uptime *const fresh = uptime->before;
	struct pmcx_uptime request = {
		LIB_HEADER(request, 0),
		.cpus = (uintptr_t)fresh,
		.nr_cpus = uptime->nr_cpus,
		.cpu_size = sizeof(*fresh),
	};
	const int err = lib_ioctl(dev, PMCX_UPTIME, &request.header);
	uint32_t marks = 0;

	if (err)
		return err;
	uptime->before = uptime->now;
	uptime->now = fresh;
	uptime->slept = request.sleeps != uptime->sleeps;
	uptime->sleeps = request.sleeps;
	for (unsigned int cpu = 0; cpu < uptime->nr_cpus; cpu++)
		marks |= lib_uptime_marks(uptime, cpu);
	return (int)marks;
}

uint32_t lib_uptime_marks(const struct lib_uptime *uptime, unsigned int cpu)
{
	const bool plugged = uptime->now[cpu].hotplugs != uptime->before[cpu].hotplugs;

	return (plugged ? PMCX_COUNT_OFFLINE : 0) | (uptime->slept ? PMCX_COUNT_SUSPENDED : 0);
}

struct pmcx_hotplug {
	int dev;
	struct lib_uptime uptime;
};

struct pmcx_hotplug *pmcx_hotplug_open(int dev)
{
	struct pmcx_hotplug *hotplug = calloc(1, sizeof(*hotplug));
	const int err = hotplug ? lib_uptime_init(dev, &hotplug->uptime) : lib_refused(-ENOMEM, NULL);

	if (err) {
		pmcx_hotplug_close(hotplug);
		return lib_null(err);
	}
	hotplug->dev = dev;
	return hotplug;
}

void pmcx_hotplug_close(struct pmcx_hotplug *hotplug)
{
	if (hotplug)
		lib_uptime_free(&hotplug->uptime);
	free(hotplug);
}

int pmcx_hotplug_update(struct pmcx_hotplug *hotplug)
{
	return lib_uptime_update(hotplug->dev, &hotplug->uptime);
}

uint32_t pmcx_hotplug_marks(const struct pmcx_hotplug *hotplug, unsigned int cpu)
{
	return cpu < hotplug->uptime.nr_cpus ? lib_uptime_marks(&hotplug->uptime, cpu) : 0;
}

bool pmcx_hotplug_online(const struct pmcx_hotplug *hotplug, unsigned int cpu)
{
	return cpu < hotplug->uptime.nr_cpus && hotplug->uptime.now[cpu].online;
}

unsigned int pmcx_hotplug_nr_cpus(const struct pmcx_hotplug *hotplug)
{
	return hotplug->uptime.nr_cpus;
}
