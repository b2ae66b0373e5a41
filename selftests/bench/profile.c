// SPDX-License-Identifier: GPL-2.0
/* Where the instructions went: the model's profile, by kernel function. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"

#define MAX_SYMBOLS	(1 << 20)
#define SHOWN		40

struct symbol {
	uint64_t address;
	uint64_t instructions;
	const char *name;
};

static int by_address(const void *a, const void *b)
{
	const struct symbol *x = a, *y = b;

	return (x->address > y->address) - (x->address < y->address);
}

static int by_instructions(const void *a, const void *b)
{
	const struct symbol *x = a, *y = b;

	return (x->instructions < y->instructions) - (x->instructions > y->instructions);
}

static size_t read_symbols(struct symbol *symbols)
{
	FILE *list = fopen("/proc/kallsyms", "re");
	char line[1024], *rest;
	size_t count = 1;

	if (!list)
		err(1, "/proc/kallsyms");
	symbols[0].name = "(user mode)\n";
	while (count < MAX_SYMBOLS && fgets(line, sizeof(line), list)) {
		uint64_t address = strtoull(line, &rest, 16);

		if (rest[1] == 't' || rest[1] == 'T')
			symbols[count++] = (struct symbol){ address, 0, strdup(rest + 3) };
	}
	fclose(list);
	qsort(symbols, count, sizeof(*symbols), by_address);
	return count;
}

static struct symbol *find(struct symbol *symbols, size_t count, uint64_t address)
{
	while (count > 1) {
		size_t half = count / 2;

		if (symbols[half].address <= address)
			symbols += half;
		count -= half;
	}
	return symbols;
}

void profile_print(unsigned int calls)
{
	struct symbol *symbols = zalloc(MAX_SYMBOLS, sizeof(*symbols));
	size_t count = read_symbols(symbols);

	for (uint32_t slot = 0; slot < MODEL_PROFILE_SLOTS; slot++) {
		uint64_t instructions = model_call(MODEL_PROFILE_COUNT, slot, 0);
		uint64_t address = model_call(MODEL_PROFILE_BLOCK, slot, 0);

		find(symbols, count, address)->instructions += instructions;
	}
	qsort(symbols, count, sizeof(*symbols), by_instructions);
	for (size_t i = 0; i < SHOWN && symbols[i].instructions; i++)
		printf("%12.1f  %s", (double)symbols[i].instructions / calls, symbols[i].name);
	free(symbols);
}
