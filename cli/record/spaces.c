// SPDX-License-Identifier: LGPL-2.1-or-later
/* Joins samples to the maps of their address spaces, which may come later. */
#include <string.h>

#include "record/record.h"

/* A sample stops waiting once so many bytes of them do. */
#define WAITING_MAX	(64 << 20)

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	struct object *object;
};

struct space {
	struct mapping *maps;
	size_t count;
	size_t room;
};

static struct space coming;
static const struct space **spaces;
static size_t spaces_room;

static char *waiting;
static size_t waiting_bytes, waiting_room;

static const struct space *space_of(uint32_t id)
{
	return id < spaces_room ? spaces[id] : NULL;
}

static void add_map(const struct pmcx_map *map)
{
	coming.maps = cli_grow(coming.maps, coming.count, &coming.room, sizeof(*coming.maps));
	coming.maps[coming.count++] =
		(struct mapping){ map->start, map->end, map->offset, object_of(map) };
}

static void add_space(const struct pmcx_space *record)
{
	struct space *space;

	spaces = cli_grow(spaces, record->id, &spaces_room, sizeof(struct space *));
	if (record->same_as) {
		spaces[record->id] = space_of(record->same_as);
		return;
	}
	space = cli_allocated(malloc(sizeof(*space)));
	*space = coming;
	coming = (struct space){};
	spaces[record->id] = space;
}

static void hold_back(const struct pmcx_record *record)
{
	waiting = cli_grow(waiting, waiting_bytes + record->size, &waiting_room, 1);
	memcpy(waiting + waiting_bytes, record, record->size);
	waiting_bytes += record->size;
}

static bool can_go(const struct pmcx_sample *sample)
{
	return !sample->space || space_of(sample->space);
}

void spaces_take(const struct pmcx_record *record, const struct output *output, FILE *file)
{
	const struct pmcx_sample *sample = (const void *)record;

	switch (record->type) {
	case PMCX_RECORD_MAP:
		add_map((const void *)record);
		break;
	case PMCX_RECORD_SPACE:
		add_space((const void *)record);
		break;
	case PMCX_RECORD_SAMPLE:
		if (can_go(sample))
			output->sample(file, sample, space_of(sample->space));
		else
			hold_back(record);
		break;
	default:
		if (output->other)
			output->other(file, record);
	}
}

void spaces_flush(const struct output *output, FILE *file, bool all)
{
	size_t kept = 0, size;

	for (size_t at = 0; at < waiting_bytes; at += size) {
		const struct pmcx_sample *sample = (const void *)(waiting + at);

		size = sample->record.size;
		if (all || waiting_bytes > WAITING_MAX || can_go(sample)) {
			output->sample(file, sample, space_of(sample->space));
		} else {
			memmove(waiting + kept, sample, size);
			kept += size;
		}
	}
	waiting_bytes = kept;
}

static int compare_map(const void *key, const void *element)
{
	const uint64_t address = *(const uint64_t *)key;
	const struct mapping *map = element;

	return address < map->start ? -1 : address >= map->end;
}

struct place space_place(const struct space *space, uint64_t address)
{
	static struct symbol unknown = { .name = UNKNOWN, .file = UNKNOWN };
	const struct mapping *map = NULL;

	if (address > INT64_MAX)
		return kernel_place(address);
	if (space && space->count)
		map = bsearch(&address, space->maps, space->count, sizeof(*map), compare_map);
	if (!map)
		return (struct place){ &unknown, address };
	return object_place(map->object, address - map->start + map->offset);
}

struct place sample_place(const struct pmcx_sample *sample, const struct space *space)
{
	static struct symbol guest = { .name = UNKNOWN, .file = "[guest]" };

	if (sample->mode == PMCX_MODE_GUEST)
		return (struct place){ &guest, 0 };
	return space_place(space, sample->ip);
}
