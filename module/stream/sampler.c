// SPDX-License-Identifier: GPL-2.0
/*
 * Samplers: streams that the overflows of a counter set feed. The set is never
 * in the pool, since a period belongs to one user.
 */
#include <linux/pid_namespace.h>
#include <linux/slab.h>

#include "core/client.h"
#include "core/cpuinfo.h"
#include "core/request.h"
#include "counter/set.h"
#include "stream/file.h"
#include "stream/sample.h"
#include "stream/space.h"
#include "stream/stream.h"

/* The timer with which perf samples a clock is never set to less. */
#define SHORTEST_TIMER_NS	10000

/**
 * struct sampler - under the stream's lock, once it is published
 * @stream: its rings
 * @sink: the context of its counters
 * @overflow: leads to @sink
 * @set: has the encodings of its event; NULL if those were refused
 * @counting: @set has begun, and has not been shut
 * @count: of the event, when it was last read
 */
struct sampler {
	struct pmcx_stream stream;
	struct pmcx_sink sink;
	struct pmcx_overflow overflow;
	struct pmcx_set *set;
	bool counting;
	struct pmcx_count count;
};

#define to_sampler(s)	container_of(s, struct sampler, stream)

static bool sampler_allowed(struct pmcx_stream *stream)
{
	return pmcx_set_allowed(to_sampler(stream)->set);
}

static void sampler_count(struct pmcx_stream *stream, struct pmcx_stream_totals *totals)
{
	struct sampler *sampler = to_sampler(stream);

	if (sampler->counting)
		pmcx_set_read_merged(sampler->set, &sampler->count);
	totals->count = sampler->count;
	totals->throttled = atomic64_read(&sampler->sink.throttled);
}

static __poll_t sampler_poll(struct pmcx_stream *stream, struct file *file, poll_table *table)
{
	return pmcx_set_poll(to_sampler(stream)->set, file, table);
}

/*
 * Each task and CPU ends part of the way through a period, and perf skips the
 * periods that pass while an interrupt is late.
 */
static void account_for_missed(struct sampler *sampler)
{
	struct pmcx_writer *writers = sampler->stream.writers;
	s64 missed = sampler->count.value / sampler->overflow.period;
	unsigned int i;

	for (i = 0; i < sampler->stream.layout.nr_rings; i++)
		missed -= writers[i].written + writers[i].lost;
	if (missed > 0)
		pmcx_ring_lose(&writers[0], PMCX_LOST_MISSED, missed);
}

/* No sample may come after the count that is to explain it. */
static void close_sink(struct sampler *sampler)
{
	bool software = false;
	unsigned int i;

	/* Inherited counters cannot be disabled from here. */
	smp_store_mb(sampler->sink.open, false);

	/* perf's IPIs wait for an NMI, but can overtake a software event's handler. */
	for (i = 0; i < sampler->set->nr_events; i++)
		software |= sampler->set->specs[i].kind != PMCX_KIND_CORE;
	if (software)
		synchronize_rcu();
}

static void sampler_stop(struct pmcx_stream *stream)
{
	struct sampler *sampler = to_sampler(stream);

	if (!sampler->sink.open)
		return;
	close_sink(sampler);
	if (sampler->counting)
		pmcx_set_read_merged(sampler->set, &sampler->count);
	sampler->counting = false;
	pmcx_set_shut(sampler->set);
	if (sampler->sink.spaces)
		pmcx_spaces_finish(sampler->sink.spaces);
	account_for_missed(sampler);
}

static void sampler_free(struct pmcx_stream *stream)
{
	struct sampler *sampler = to_sampler(stream);

	if (sampler->set)
		pmcx_set_destroy(sampler->set);
	if (sampler->sink.spaces)
		pmcx_spaces_destroy(sampler->sink.spaces);
	put_pid_ns(sampler->sink.pid_ns);
	kvfree(sampler->sink.writer_of);
}

static const struct pmcx_source sampler_source = {
	.name		= "[pmcx-sampler]",
	.size		= sizeof(struct sampler),
	.allowed	= sampler_allowed,
	.count		= sampler_count,
	.poll		= sampler_poll,
	.stop		= sampler_stop,
	.free		= sampler_free,
};

static int check_event(struct sampler *sampler, unsigned int index, bool branches,
		       struct pmcx_refusal *why)
{
	const u64 interval = max_t(u64, sampler->overflow.period, SHORTEST_TIMER_NS);
	struct pmcx_set *set = sampler->set;
	const struct pmcx_spec *spec = &set->specs[index];

	if (spec->kind == PMCX_KIND_UNCORE || spec->kind == PMCX_KIND_OTHER)
		return pmcx_refuse(why, PMCX_REASON_BAD_EVENT, index, 0);
	if (branches && !pmcx_cpuinfo.lbr_depth)
		return pmcx_refuse(why, PMCX_REASON_NO_BRANCH_RECORDS, index, 0);
	if (branches && spec->kind != PMCX_KIND_CORE)
		return pmcx_refuse(why, PMCX_REASON_BAD_EVENT, index, 0);

	/* A clock needs no right, but its kernel addresses do. */
	if (spec->in_kernel)
		set->rights |= pmcx_client_rights(set->object->client) & PMCX_RIGHT_KERNEL;
	sampler->sink.kernel = set->rights & PMCX_RIGHT_KERNEL;
	sampler->sink.guests |= !(spec->event.exclude & PMCX_EXCLUDE_GUEST);

	if (spec->kind != PMCX_KIND_CLOCK)
		return 0;
	return pmcx_object_charge(set->object, PMCX_QUOTA_TIMERS,
				  DIV_ROUND_UP(PMCX_TIMER_UNIT_NS, interval), why);
}

static int set_up_sink(struct sampler *sampler, struct pmcx_ring_options options, bool maps,
		       struct pmcx_refusal *why)
{
	struct pmcx_target *target = &sampler->set->target;
	const bool shared = target->scope == PMCX_SCOPE_THREAD;
	struct pmcx_sink *sink = &sampler->sink;
	unsigned int cpu, nr_rings, i = 0;
	int err;

	/* Tasks may move anywhere, but many machines have far fewer CPUs than are possible. */
	cpumask_and(target->cpus, target->task ? cpu_possible_mask : target->cpus,
		    cpu_present_mask);
	nr_rings = shared ? 1 : cpumask_weight(target->cpus);
	if (!options.size && sink->max_branches)
		options.size = 4 * pmcx_default_ring_size(nr_rings + maps);
	err = pmcx_stream_add_rings(&sampler->stream, &options, nr_rings + maps, 0, why);
	if (err)
		return err;

	sink->writers = sampler->stream.writers;
	sink->writer_of = kvcalloc(nr_cpu_ids, sizeof(*sink->writer_of), GFP_KERNEL_ACCOUNT);
	if (!sink->writer_of)
		return -ENOMEM;
	for_each_cpu(cpu, target->cpus) {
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

/* Refuses CPUs of which none has the event. */
static int check_covered(struct sampler *sampler, struct pmcx_refusal *why)
{
	if (sampler->set->target.task || !sampler->set->specs[0].only_pmu)
		return 0;
	pmcx_set_read_merged(sampler->set, &sampler->count);
	return sampler->count.time_enabled ? 0 : pmcx_refuse(why, PMCX_REASON_BAD_EVENT, 0, 0);
}

static int set_up(struct sampler *sampler, const struct pmcx_sampler_open *open,
		  struct pmcx_refusal *why)
{
	const u32 flags = open->header.flags;
	const struct pmcx_set_open request = {
		.header.flags	= PMCX_SET_NO_POOL |
				  (flags & PMCX_SAMPLE_ON_EXEC ? PMCX_SET_ON_EXEC : 0),
		.scope		= open->scope,
		.target		= open->target,
		.cpus		= open->cpus,
		.events		= open->events,
		.nr_events	= open->nr_events,
	};
	struct pmcx_set *set = pmcx_set_create(&sampler->stream.object, &request, why);
	unsigned int i;
	int err = 0;

	if (IS_ERR(set))
		return PTR_ERR(set);
	sampler->set = set;
	set->overflow = &sampler->overflow;

	for (i = 0; !err && i < set->nr_events; i++)
		err = check_event(sampler, i, flags & PMCX_SAMPLE_BRANCHES, why);
	err = err ?: set_up_sink(sampler, open->rings, flags & PMCX_SAMPLE_MAPS, why);
	err = err ?: pmcx_set_begin(set, &request, why);
	sampler->counting = !err;
	return err ?: check_covered(sampler, why);
}

long pmcx_sampler_open_ioctl(struct pmcx_client *client, struct pmcx_sampler_open *open)
{
	struct pmcx_refusal *why = &open->header.refusal;
	const u32 flags = open->header.flags;
	struct sampler *sampler;

	if (open->reserved || !open->nr_events || !open->period || open->period > S64_MAX ||
	    open->scope == PMCX_SCOPE_CGROUP ||
	    (flags & PMCX_SAMPLE_ON_EXEC && open->scope != PMCX_SCOPE_PROCESS))
		return -EINVAL;
	if (open->nr_events > PMCX_MAX_SAMPLED)
		return pmcx_refuse(why, PMCX_REASON_LIMIT, PMCX_NO_INDEX, PMCX_MAX_SAMPLED);

	sampler = pmcx_stream_create(&sampler_source, client, why);
	if (IS_ERR(sampler))
		return PTR_ERR(sampler);
	sampler->sink.pid_ns = get_pid_ns(task_active_pid_ns(current));
	sampler->sink.max_branches = flags & PMCX_SAMPLE_BRANCHES ? pmcx_cpuinfo.lbr_depth : 0;
	sampler->overflow = (struct pmcx_overflow){
		.period		= open->period,
		.max_branches	= sampler->sink.max_branches,
		.handler	= pmcx_sink_overflow,
		.context	= &sampler->sink,
	};
	return pmcx_stream_publish(&sampler->stream, set_up(sampler, open, why));
}
