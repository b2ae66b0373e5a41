// SPDX-License-Identifier: GPL-2.0
/*
 * From an overflow to a record. This runs in an NMI, or for a software event in
 * any context without preemption. No kernel address gets past it unless the
 * sink allows those.
 */
#include <linux/sched/task_stack.h>
#include <linux/timekeeping.h>

#include "compat.h"
#include "counter/event.h"
#include "sample.h"
#include "space.h"

static bool is_user_address(u64 address)
{
	return address < TASK_SIZE_MAX;
}

/*
 * An interrupt comes some instructions late, so that an event of user mode can
 * end up in the kernel. Dropping such samples would hide the code before system
 * calls. The saved IP is a stale one during the first steps of an entry.
 */
static void locate_in_kernel(const struct pmcx_sink *sink, struct pmcx_sample *sample,
			     struct pt_regs *regs)
{
	if (current->flags & PF_VCPU && sink->guests) {
		sample->mode = PMCX_MODE_GUEST;
		sample->ip = 0;
	} else if (sink->kernel) {
		sample->mode = PMCX_MODE_KERNEL;
		sample->ip = regs->ip;
	} else {
		const u64 ip = READ_ONCE(task_pt_regs(current)->ip);

		sample->mode = PMCX_MODE_ENTRY;
		sample->ip = is_user_address(ip) && !(current->flags & PF_KTHREAD) ? ip : 0;
	}
}

/* The hardware filters by the target's mode, so a return from the kernel gets through. */
static u32 copy_branches(const struct pmcx_sink *sink, struct pmcx_branch *to,
			 const struct perf_branch_stack *stack)
{
	const struct perf_branch_entry *entry = stack->entries;
	const struct perf_branch_entry *end = entry + min_t(u64, stack->nr, sink->max_branches);
	u32 count = 0;

	for (; entry < end; entry++) {
		if (!sink->kernel && !(is_user_address(entry->from) && is_user_address(entry->to)))
			continue;
		to[count++] = (struct pmcx_branch){
			.from = entry->from,
			.to = entry->to,
			.flags = (entry->mispred ? PMCX_BRANCH_MISPREDICTED : 0) |
				 (pmcx_branch_wrong_path(entry) ? PMCX_BRANCH_WRONG_PATH : 0),
		};
	}
	return count;
}

/* Adds what only some sinks want. Returns the size of the record. */
static noinline u32 add_extras(const struct pmcx_sink *sink, struct pmcx_writer *writer,
			       struct pmcx_sample *sample, struct perf_sample_data *data)
{
	u32 nr_branches = 0;

	sample->pid = task_tgid_nr_ns(current, sink->pid_ns);
	sample->tid = task_pid_nr_ns(current, sink->pid_ns);
	if (sink->spaces)
		sample->space = pmcx_space_of_current(sink->spaces, writer - sink->writers,
						      is_user_address(sample->ip) ? sample->ip : 0);
	if (sink->max_branches && pmcx_branch_stack(data))
		nr_branches = copy_branches(sink, sample->branches, pmcx_branch_stack(data));
	sample->nr_branches = nr_branches;
	return sizeof(*sample) + nr_branches * sizeof(sample->branches[0]);
}

static void write_sample(const struct pmcx_sink *sink, struct pmcx_writer *writer,
			 struct perf_sample_data *data, struct pt_regs *regs)
{
	struct pmcx_sample *sample = pmcx_ring_reserve(writer, sink->max_size);
	u32 size = sizeof(*sample);

	if (unlikely(!sample)) {
		pmcx_ring_lose(writer, PMCX_LOST_RING_FULL, 1);
		return;
	}

	sample->time = ktime_get_mono_fast_ns();
	sample->space = 0;
	sample->mode = PMCX_MODE_USER;
	sample->nr_branches = 0;
	if (likely(user_mode(regs)))
		sample->ip = regs->ip;
	else
		locate_in_kernel(sink, sample, regs);

	if (sink->extras) {
		size = add_extras(sink, writer, sample, data);
	} else {
		sample->pid = current->tgid;
		sample->tid = current->pid;
	}

	WRITE_ONCE(writer->written, writer->written + 1);
	pmcx_ring_commit(writer, &sample->record, PMCX_RECORD_SAMPLE, size, smp_processor_id());
}

static noinline void write_throttle(struct pmcx_sink *sink, struct pmcx_writer *writer)
{
	struct pmcx_throttle *throttle = pmcx_ring_reserve(writer, sizeof(*throttle));

	atomic64_inc(&sink->throttled);
	if (!throttle)
		return;
	throttle->time = ktime_get_mono_fast_ns();
	pmcx_ring_commit(writer, &throttle->record, PMCX_RECORD_THROTTLE, sizeof(*throttle),
			 smp_processor_id());
}

/* An overflow that this drops is found missing when the sampler stops. */
void pmcx_sink_overflow(struct perf_event *event, struct perf_sample_data *data,
			struct pt_regs *regs)
{
	struct pmcx_sink *sink = event->overflow_handler_context;
	struct pmcx_writer *writer = sink->writer_of[smp_processor_id()];

	if (unlikely(!READ_ONCE(sink->open) || !writer || writer->busy))
		return;
	writer->busy = true;
	barrier();

	write_sample(sink, writer, data, regs);
	if (unlikely(pmcx_event_is_throttled(event)))
		write_throttle(sink, writer);

	barrier();
	writer->busy = false;
}
