// SPDX-License-Identifier: LGPL-2.1-or-later
#include <string.h>

#include "common/cli.h"
#include "common/grow.h"

void *cli_grow(void *array, size_t index, size_t *room, size_t size)
{
	const size_t old = *room;

	if (index < old)
		return array;
	*room = 2 * index + 8;
	array = cli_allocated(reallocarray(array, *room, size));
	memset((char *)array + old * size, 0, (*room - old) * size);
	return array;
}
