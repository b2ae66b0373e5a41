// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The kernel's functions. Making /proc/kallsyms costs the kernel more than all
 * else that pmcx record does, so it is read only as far as the samples reach.
 */
#include <string.h>

#include "common/cli.h"
#include "record/record.h"

#define KERNEL	"[kernel]"

/* The list has no sizes. */
#define FUNCTION_MAX	(1 << 20)

static struct {
	FILE *file;
	bool ended;
	struct symbol **symbols;
	size_t count;
	size_t room;
	size_t in_modules;	/* they come last, and are not sorted */
} kallsyms;

static void add(uint64_t address, const char *name, const char *module)
{
	struct symbol *symbol = cli_allocated(malloc(sizeof(*symbol)));

	*symbol = (struct symbol){
		.start = address,
		.end = address + FUNCTION_MAX,
		.name = cli_allocated(strdup(name)),
		.file = module ? cli_allocated(strdup(module)) : KERNEL,
	};
	kallsyms.symbols = cli_grow(kallsyms.symbols, kallsyms.count, &kallsyms.room,
				    sizeof(struct symbol *));
	kallsyms.symbols[kallsyms.count++] = symbol;
	kallsyms.in_modules += module || kallsyms.in_modules;
}

/* A line is like "ffffffffc0a01000 t name\t[module]". Returns false after the last. */
static bool read_line(void)
{
	char line[1024], *rest, *name;
	uint64_t address;

	if (!kallsyms.file || !fgets_unlocked(line, sizeof(line), kallsyms.file))
		return false;
	if (strlen(line) < 20 || !strchr("tTW", line[17]))
		return true;

	address = strtoull(line, NULL, 16);
	rest = line + 19;
	rest[strcspn(rest, "\n")] = '\0';
	name = strsep(&rest, "\t");
	/* Half of the list is the padding before functions. */
	if (address && strncmp(name, "__pfx_", 6) != 0)
		add(address, name, rest);
	/* kptr_restrict makes every address 0. */
	return address;
}

static void read_past(uint64_t address)
{
	static char buffer[BUFSIZ];

	if (!kallsyms.file && !kallsyms.ended) {
		kallsyms.file = fopen("/proc/kallsyms", "re");
		if (kallsyms.file)
			setbuf(kallsyms.file, buffer);
	}

	while (!kallsyms.ended && (!kallsyms.count || kallsyms.in_modules ||
				   kallsyms.symbols[kallsyms.count - 1]->start <= address)) {
		kallsyms.ended = !read_line();
		if (kallsyms.ended && kallsyms.in_modules)
			symbols_sort(kallsyms.symbols + kallsyms.count - kallsyms.in_modules,
				     kallsyms.in_modules);
	}
}

struct place kernel_place(uint64_t address)
{
	static struct symbol unknown = { .name = UNKNOWN, .file = KERNEL };
	struct symbol *symbol;

	read_past(address);
	symbol = symbol_find(kallsyms.symbols, kallsyms.count, address) ?: &unknown;
	return (struct place){ symbol, address - symbol->start };
}
