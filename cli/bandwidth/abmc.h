/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The memory traffic of each L3 domain, by AMD's assignable counters (ABMC). */
#ifndef CLI_BANDWIDTH_ABMC_H
#define CLI_BANDWIDTH_ABMC_H

#include "common/cli.h"

#define NR_COLUMNS	6

/* Column N has counter N. @types are bits of L3_QOS_ABMC_CFG.BW_TYPE. */
extern const struct column {
	const char *title;
	const char *key;
	uint32_t types;
} columns[NR_COLUMNS];

/**
 * struct counter - one column of one domain
 * @last: QM_CTR at the last read, with its flags
 * @count: in this interval
 * @lost: part of this interval is not in @count
 */
struct counter {
	uint64_t last;
	uint64_t count;
	bool lost;
};

/**
 * struct domain - the CPUs that share an L3 cache
 * @cpus: all that have been seen online
 * @reader: the one that assigned the counters and reads them, or -1
 * @began: the time at which this interval did
 * @read: the time of the last read
 * @marks: PMCX_COUNT_*, for this interval
 * @counters: by column
 */
struct domain {
	struct pmcx_cpus cpus;
	int reader;
	uint64_t began;
	uint64_t read;
	uint32_t marks;
	struct counter counters[NR_COLUMNS];
};

/**
 * struct abmc - all domains
 * @dev: has the QoS lease
 * @types: the traffic that the CPU can count
 * @unit: the bytes of a count
 * @wrap_mask: the bits of a counter
 * @no_data: the flags of QM_CTR that say so
 * @enabled: the CPUs that have ABMC on, and RMID 0
 * @hotplug: as of the last read
 * @began: the time at which this interval did
 * @read: the time of the last read
 * @reads: of the domains that have a reader, or NULL until they are set up
 * @domains: in the order in which they were found
 * @nr_domains: of those
 */
struct abmc {
	int dev;
	uint32_t types;
	uint32_t unit;
	uint64_t wrap_mask;
	uint64_t no_data;
	struct pmcx_cpus enabled;
	struct pmcx_hotplug *hotplug;
	uint64_t began;
	uint64_t read;
	struct pmcx_batch *reads;
	struct domain *domains;
	size_t nr_domains;
};

/* Takes the lease and begins the first interval, or dies. */
void abmc_open(struct abmc *abmc);

/* These two fail as the library does. The second interrupts every CPU, to see its settings. */
int abmc_read(struct abmc *abmc);
int abmc_verify(const struct abmc *abmc);

/* Bytes a second in this interval, up to the last read; or NAN. */
double abmc_rate(const struct abmc *abmc, const struct domain *domain, size_t column);
void abmc_next_interval(struct abmc *abmc);

#endif
