/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef RECORD_H
#define RECORD_H

#include "common/cli.h"
#include "common/symbols.h"

/* The maps of an address space; NULL where they are not known. */
struct space;

/* What was asked for, and how it went. */
struct summary {
	const char *event;
	uint64_t period;
	bool branches;
	struct pmcx_stream_totals totals;
};

/* A kind of output. @other gets each record that is no sample, and may be NULL. */
struct output {
	void (*sample)(FILE *file, const struct pmcx_sample *sample, const struct space *space);
	void (*other)(FILE *file, const struct pmcx_record *record);
	void (*end)(FILE *file, const struct summary *summary);
};

extern const struct output table_output, json_output;

/* Passes a record on to @output; a sample, once its space is known. */
void spaces_take(const struct pmcx_record *record, const struct output *output, FILE *file);

/* Passes on the samples whose spaces have come since, or with @all the rest too. */
void spaces_flush(const struct output *output, FILE *file, bool all);

/* An ELF file, or the vDSO. */
struct object;

struct object *object_of(const struct pmcx_map *map);
struct place object_place(struct object *object, uint64_t offset);
struct place space_place(const struct space *space, uint64_t address);
struct place sample_place(const struct pmcx_sample *sample, const struct space *space);

#endif
