/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef CLI_GROW_H
#define CLI_GROW_H

#include <stddef.h>

/* Returns @array, of @room elements of @size, with room for element @index. New ones are 0. */
void *cli_grow(void *array, size_t index, size_t *room, size_t size);

#endif
