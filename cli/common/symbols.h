/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From a place in a file, or in the kernel, to a function. Nothing is ever freed. */
#ifndef CLI_SYMBOLS_H
#define CLI_SYMBOLS_H

#include <pmcx.h>

/**
 * struct symbol - a function, or all that has no name in a file
 * @start: offset in the file, or address in the kernel
 * @end: the one after its last
 * @name: as in the file
 * @file: a path, or like "[kernel]"
 * @shown: @name demangled, once asked for
 * @json: its members of a JSON object, once asked for
 * @samples: for the table
 */
struct symbol {
	uint64_t start;
	uint64_t end;
	const char *name;
	const char *file;
	const char *shown;
	const char *json;
	uint64_t samples;
};

/* @offset is from the start of @symbol. */
struct place {
	struct symbol *symbol;
	uint64_t offset;
};

/* A kernel address that has no function gets one that starts at 0. */
struct place kernel_place(uint64_t address);
/* Reads all of the kernel's now. Returns whether it shows any. */
bool kernel_symbols_load(void);

/* Only pmcx record has this. */
const char *symbol_name(struct symbol *symbol);

/* The last of the sorted @symbols that starts at or before @at, if it reaches that far. */
struct symbol *symbol_find(struct symbol **symbols, size_t count, uint64_t at);
void symbols_sort(struct symbol **symbols, size_t count);

#define UNKNOWN	"[unknown]"

#endif
