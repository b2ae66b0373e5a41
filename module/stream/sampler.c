// SPDX-License-Identifier: GPL-2.0
/* Samplers: streams that the overflows of counters feed. Their checks, rings and end. */
#include <linux/pid_namespace.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "caps.h"
#include "client.h"
#include "ioctl.h"
#include "sampler.h"
#include "space.h"
#include "stream.h"

#define to_sampler(s)	container_of(s, struct sampler, stream)

static bool sampler_allowed(struct pmcx_stream *stream)
{
	const struct sampler *sampler = to_sampler(stream);
	const struct pmcx_client *client = stream->object.client;

	return !(sampler->rights & ~pmcx_client_rights(client)) &&
	       pmcx_target_allowed(&sampler->target, client);
}

static void sampler_count(struct pmcx_stream *stream, struct pmcx_stream_totals *totals)
{
	const struct sampler *sampler = to_sampler(stream);

	pmcx_counters_read(sampler, &totals->count);
	totals->throttled = atomic64_read(&sampler->sink.throttled);
}

static __poll_t sampler_poll(struct pmcx_stream *stream, struct file *file, poll_table *table)
{
	struct sampler *sampler = to_sampler(stream);

	return sampler->has_roster ? pmcx_roster_poll(&sampler->roster, file, table) : 0;
}

/*
 * Each task and CPU ends part of the way through a period, and perf skips the
 * periods that pass while an interrupt is late.
 */
static void account_for_missed(struct sampler *sampler)
{
	struct pmcx_writer *writers = sampler->stream.writers;
	s64 missed = sampler->past.value / sampler->period;
	unsigned int i;

	for (i = 0; i < sampler->stream.layout.nr_rings; i++)
		missed -= writers[i].written + writers[i].lost;
	if (missed > 0)
		pmcx_ring_lose(&writers[0], PMCX_LOST_MISSED, missed);
}

static void sampler_stop(struct pmcx_stream *stream)
{
	struct sampler *sampler = to_sampler(stream);

	/* Inherited counters cannot be disabled from here. */
	smp_store_mb(sampler->sink.open, false);
	pmcx_counters_stop(sampler);
	if (sampler->sink.spaces)
		pmcx_spaces_finish(sampler->sink.spaces);
	account_for_missed(sampler);
}

static void sampler_free(struct pmcx_stream *stream)
{
	struct sampler *sampler = to_sampler(stream);

	pmcx_counters_free(sampler);
	if (sampler->sink.spaces)
		pmcx_spaces_destroy(sampler->sink.spaces);
	if (sampler->has_target)
		pmcx_target_destroy(&sampler->target);
	put_pid_ns(sampler->sink.pid_ns);
	kvfree(sampler->sink.writer_of);
	kfree(sampler);
}

static const struct pmcx_source sampler_source = {
	.name		= "[pmcx-sampler]",
	.allowed	= sampler_allowed,
	.count		= sampler_count,
	.poll		= sampler_poll,
	.stop		= sampler_stop,
	.free		= sampler_free,
};

static int take_event(struct sampler *sampler, const struct pmcx_event *event)
{
	const struct pmcx_client *client = sampler->stream.object.client;
	const unsigned int index = sampler->nr_specs;
	struct pmcx_spec *spec = &sampler->specs[index];
	const int err = pmcx_event_check(spec, event, client, index, sampler->why);

	if (err)
		return err;
	if (spec->kind == PMCX_KIND_UNCORE || spec->kind == PMCX_KIND_OTHER)
		return pmcx_refuse(sampler->why, PMCX_REASON_BAD_EVENT, index, 0);
	if (sampler->flags & PMCX_SAMPLE_BRANCHES) {
		if (!pmcx_caps.lbr_depth)
			return pmcx_refuse(sampler->why, PMCX_REASON_NO_BRANCH_RECORDS, index, 0);
		if (spec->kind != PMCX_KIND_CORE)
			return pmcx_refuse(sampler->why, PMCX_REASON_BAD_EVENT, index, 0);
		sampler->sink.max_branches = pmcx_caps.lbr_depth;
	}

	/* A clock needs no right, but its kernel addresses do. */
	if (!(event->exclude & PMCX_EXCLUDE_KERNEL))
		sampler->rights |= pmcx_client_rights(client) & PMCX_RIGHT_KERNEL;
	sampler->rights |= spec->rights;
	sampler->sink.kernel = sampler->rights & PMCX_RIGHT_KERNEL;
	sampler->sink.guests |= !(spec->event.exclude & PMCX_EXCLUDE_GUEST);
	sampler->nr_specs++;
	return 0;
}

static int take_events(struct sampler *sampler, const struct pmcx_sampler_open *open)
{
	struct pmcx_event events[PMCX_MAX_SAMPLED];
	unsigned int i;
	int err = 0;

	if (open->nr_events > PMCX_MAX_SAMPLED)
		return pmcx_refuse(sampler->why, PMCX_REASON_LIMIT, PMCX_NO_INDEX,
				   PMCX_MAX_SAMPLED);
	if (copy_from_user(events, u64_to_user_ptr(open->events),
			   open->nr_events * sizeof(events[0])))
		return -EFAULT;
	for (i = 0; !err && i < open->nr_events; i++)
		err = take_event(sampler, &events[i]);
	return err;
}

static int set_up_sink(struct sampler *sampler, struct pmcx_ring_options options)
{
	const bool shared = sampler->target.scope == PMCX_SCOPE_THREAD;
	const bool maps = sampler->flags & PMCX_SAMPLE_MAPS;
	struct pmcx_sink *sink = &sampler->sink;
	struct cpumask *cpus = sampler->target.cpus;
	unsigned int cpu, nr_rings, i = 0;
	int err;

	/* Tasks may move anywhere, but many machines have far fewer CPUs than are possible. */
	cpumask_and(cpus, sampler->target.task ? cpu_possible_mask : cpus, cpu_present_mask);
	nr_rings = shared ? 1 : cpumask_weight(cpus);
	if (!options.size && sink->max_branches)
		options.size = 4 * pmcx_default_ring_size(nr_rings + maps);
	err = pmcx_stream_add_rings(&sampler->stream, &options, nr_rings + maps, 0, sampler->why);
	if (err)
		return err;

	sink->writers = sampler->stream.writers;
	sink->writer_of = kvcalloc(nr_cpu_ids, sizeof(*sink->writer_of), GFP_KERNEL_ACCOUNT);
	if (!sink->writer_of)
		return -ENOMEM;
	for_each_cpu(cpu, cpus) {
		sink->writer_of[cpu] = &sink->writers[shared ? 0 : i++];
		sink->writer_of[cpu]->cpu = shared ? PMCX_NO_CPU : cpu;
	}

	if (maps) {
		sink->spaces = pmcx_spaces_create(&sink->writers[nr_rings], nr_rings);
		if (!sink->spaces)
			return -ENOMEM;
	}
	sink->extras = sink->max_branches || maps || sink->pid_ns != &init_pid_ns;
	sink->max_size = sizeof(struct pmcx_sample) +
			 sink->max_branches * sizeof(struct pmcx_branch);
	sink->open = true;
	return 0;
}

static int set_up(struct sampler *sampler, const struct pmcx_sampler_open *open)
{
	int err = pmcx_target_init(&sampler->target, sampler->stream.object.client, open->scope,
				   open->target, &open->cpus, sampler->why);

	sampler->has_target = !err;
	err = err ?: take_events(sampler, open);
	err = err ?: set_up_sink(sampler, open->rings);
	return err ?: pmcx_counters_start(sampler);
}

long pmcx_sampler_open_ioctl(void *object, void *request)
{
	struct pmcx_sampler_open *open = request;
	struct sampler *sampler;
	int err;

	if (open->reserved || !open->nr_events || !open->period || open->period > S64_MAX ||
	    open->scope == PMCX_SCOPE_CGROUP ||
	    (open->header.flags & PMCX_SAMPLE_ON_EXEC && open->scope != PMCX_SCOPE_PROCESS))
		return -EINVAL;

	sampler = kzalloc(sizeof(*sampler), GFP_KERNEL_ACCOUNT);
	if (!sampler)
		return -ENOMEM;
	sampler->why = &open->header.refusal;
	err = pmcx_stream_create(&sampler->stream, &sampler_source, object, sampler->why);
	if (err) {
		kfree(sampler);
		return err;
	}

	INIT_LIST_HEAD(&sampler->counters);
	sampler->flags = open->header.flags;
	sampler->period = open->period;
	sampler->sink.pid_ns = get_pid_ns(task_active_pid_ns(current));
	return pmcx_stream_publish(&sampler->stream, set_up(sampler, open));
}
