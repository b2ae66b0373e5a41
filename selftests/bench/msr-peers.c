// SPDX-License-Identifier: GPL-2.0
/* Reading MSRs through msr.ko and msr-safe. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "msr.h"

/* The batch interface of msr-safe 1.8. */
struct safe_op {
	uint16_t cpu;
	uint16_t is_read;
	int32_t error;
	uint32_t msr;
	uint64_t value;
	uint64_t write_mask;
};

struct safe_batch {
	uint32_t nr_ops;
	uint32_t version;
	struct safe_op *ops;
};

#define SAFE_VERSION	0x010800
/* It copies a batch into one kmalloc() block, and warns if there is none so large. */
#define SAFE_MAX_OPS	65536
#define SAFE_RUN	_IOWR('c', 0xa2, struct safe_batch)

static struct safe_batch batch;
static int *cpu_fds;

static void allow_registers(void)
{
	char text[NR_REGISTERS * 32];
	size_t used = 0;

	for (unsigned int n = 0; n < NR_REGISTERS; n++)
		used += snprintf(text + used, sizeof(text) - used, "%#x 0x0\n", nth_register(n));
	must(write_text("/dev/cpu/msr_allowlist", text), "loading msr-safe's allowlist");
}

static int open_cpu(int cpu)
{
	char path[64];

	snprintf(path, sizeof(path), "/dev/cpu/%d/%s", cpu,
		 subject_is("msr-safe") ? "msr_safe" : "msr");
	return must(open(path, O_RDONLY | O_CLOEXEC), path);
}

static void prepare(void)
{
	if (subject_is("msr-safe"))
		allow_registers();
	else if (!subject_is("msr.ko"))
		no_such_subject();
}

static void read_one(void *fd)
{
	uint64_t value;

	must(pread(*(int *)fd, &value, sizeof(value), MSR_APERF), "reading an MSR");
}

struct cost peer_read_cost(int cpu)
{
	int fd;

	prepare();
	fd = open_cpu(cpu);
	return measure(read_one, &fd, 20);
}

static void read_each(void *arg)
{
	for (struct safe_op *op = batch.ops; op < batch.ops + batch.nr_ops; op++)
		must(pread(cpu_fds[op->cpu], &op->value, sizeof(op->value), op->msr),
		     "reading an MSR");
}

static void run_batch(void *fd)
{
	for (uint32_t done = 0; done < batch.nr_ops; done += SAFE_MAX_OPS) {
		struct safe_batch part = {
			MIN(batch.nr_ops - done, SAFE_MAX_OPS), SAFE_VERSION, batch.ops + done
		};

		must(ioctl(*(int *)fd, SAFE_RUN, &part), "running msr-safe's batch");
	}
}

struct cost peer_batch_cost(int cpus, unsigned int calls)
{
	int fd;

	prepare();
	batch.ops = zalloc((size_t)cpus * options.size, sizeof(*batch.ops));
	for (int cpu = 0; cpu < cpus; cpu++)
		for (unsigned int n = 0; n < options.size; n++)
			batch.ops[batch.nr_ops++] = (struct safe_op){
				.cpu = cpu, .is_read = 1, .msr = nth_register(n)
			};

	if (subject_is("msr-safe")) {
		fd = must(open("/dev/cpu/msr_batch", O_RDONLY | O_CLOEXEC), "/dev/cpu/msr_batch");
		return measure(run_batch, &fd, calls);
	}
	cpu_fds = zalloc(cpus, sizeof(*cpu_fds));
	for (int cpu = 0; cpu < cpus; cpu++)
		cpu_fds[cpu] = open_cpu(cpu);
	return measure(read_each, NULL, calls);
}
