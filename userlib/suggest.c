// SPDX-License-Identifier: LGPL-2.1-or-later
/* The nearest name to a mistyped one. */
#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "internal.h"

#define NAME_LENGTH_MAX	128

/* Levenshtein's, in any letter case. */
static unsigned int edit_distance(const char *typed, size_t length, const char *name)
{
	unsigned int row[NAME_LENGTH_MAX + 1];

	for (size_t i = 0; i <= length; i++)
		row[i] = i;

	for (; *name; name++) {
		unsigned int diagonal = row[0]++;

		for (size_t i = 1; i <= length; i++) {
			const unsigned int replace = diagonal +
				(tolower((unsigned char)typed[i - 1]) !=
				 tolower((unsigned char)*name));

			diagonal = row[i];
			row[i] = MIN(replace, MIN(row[i], row[i - 1]) + 1);
		}
	}
	return row[length];
}

void pmcx_suggest(struct pmcx_suggestion *suggestion, const char *candidate)
{
	const size_t length = strnlen(suggestion->typed, NAME_LENGTH_MAX);
	const unsigned int distance = edit_distance(suggestion->typed, length, candidate);

	if (distance > MAX(2, length / 2) &&
	    !(length > 2 && strcasestr(candidate, suggestion->typed)))
		return;
	if (!suggestion->best || distance < suggestion->distance) {
		suggestion->best = candidate;
		suggestion->distance = distance;
	}
}
