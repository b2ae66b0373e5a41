// SPDX-License-Identifier: LGPL-2.1-or-later
/* The functions of ELF files, read when a file is first sampled. */
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <search.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/record.h"

struct object {
	const char *path;
	uint64_t inode;
	uint64_t size;
	bool loaded;
	struct symbol **symbols;
	size_t nr_symbols;
	struct symbol unknown;
};

static bool is_vdso(const char *path)
{
	return !strcmp(path, "[vdso]");
}

static int compare_objects(const void *left, const void *right)
{
	const struct object *a = left, *b = right;

	if (a->inode != b->inode)
		return a->inode < b->inode ? -1 : 1;
	if (a->size != b->size)
		return a->size < b->size ? -1 : 1;
	return strcmp(a->path, b->path);
}

struct object *object_of(const struct pmcx_map *map)
{
	static void *objects;
	struct object key = { .path = map->path, .inode = map->inode, .size = map->file_size };
	struct object **found, *object;

	/* Every 64-bit process has the same vDSO as this one. */
	if (is_vdso(map->path) && map->start > UINT32_MAX)
		key.size = map->end - map->start;

	found = cli_allocated(tsearch(&key, &objects, compare_objects));
	if (*found != &key)
		return *found;

	object = cli_allocated(malloc(sizeof(*object)));
	*object = key;
	object->path = cli_allocated(strdup(map->path));
	object->unknown = (struct symbol){ .name = UNKNOWN, .file = object->path };
	*found = object;
	return object;
}

static int open_vdso(size_t size)
{
	const int fd = memfd_create("vdso", MFD_CLOEXEC);

	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	if (fd < 0 || write(fd, (const void *)getauxval(AT_SYSINFO_EHDR), size) > 0)
		return fd;
	close(fd);
	return -1;
}

static bool is_file_of(const struct object *object, const struct stat *file)
{
	return S_ISREG(file->st_mode) && file->st_ino == object->inode &&
	       (uint64_t)file->st_size == object->size;
}

/* Another file under the same name would give wrong names, and a FIFO would hang. */
static int open_object(const struct object *object)
{
	struct stat file;

	if (is_vdso(object->path))
		return open_vdso(object->size);
	if (stat(object->path, &file) || !is_file_of(object, &file))
		return -1;
	return open(object->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

static bool to_offset(Elf *elf, uint64_t *address)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && *address - segment.p_vaddr < segment.p_filesz) {
			*address += segment.p_offset - segment.p_vaddr;
			return true;
		}
	}
	return false;
}

/* dwfl_module_addrname() would search the whole table for each address. */
static void read_symbols(struct object *object, Dwfl_Module *module)
{
	const int count = dwfl_module_getsymtab(module);
	struct symbol *symbol;
	GElf_Addr bias, address;
	Elf *elf = dwfl_module_getelf(module, &bias);
	GElf_Sym entry;

	if (count <= 0 || !elf)
		return;
	object->symbols = cli_allocated(calloc(count, sizeof(struct symbol *)));
	symbol = cli_allocated(calloc(count, sizeof(*symbol)));

	for (int i = 0; i < count; i++) {
		const char *name = dwfl_module_getsym_info(module, i, &entry, &address, NULL, NULL,
							   NULL);

		if (!name || !entry.st_size || (GELF_ST_TYPE(entry.st_info) != STT_FUNC &&
						GELF_ST_TYPE(entry.st_info) != STT_GNU_IFUNC))
			continue;
		address -= bias;
		if (!to_offset(elf, &address))
			continue;
		symbol[i] = (struct symbol){ .start = address, .end = address + entry.st_size,
					     .name = cli_allocated(strdup(name)),
					     .file = object->path };
		object->symbols[object->nr_symbols++] = &symbol[i];
	}
	if (object->nr_symbols)
		symbols_sort(object->symbols, object->nr_symbols);
	else
		free(symbol);
}

static void load(struct object *object)
{
	static const Dwfl_Callbacks callbacks = {
		.find_debuginfo = dwfl_standard_find_debuginfo,
		.section_address = dwfl_offline_section_address,
	};
	const int fd = open_object(object);
	Dwfl_Module *module;
	Dwfl *dwfl;

	object->loaded = true;
	if (fd < 0)
		return;
	dwfl = cli_allocated(dwfl_begin(&callbacks));
	module = dwfl_report_elf(dwfl, object->path, object->path, fd, 0, true);
	dwfl_report_end(dwfl, NULL, NULL);
	if (module)
		read_symbols(object, module);
	else
		close(fd);
	dwfl_end(dwfl);
}

struct place object_place(struct object *object, uint64_t offset)
{
	struct symbol *symbol;

	if (!object->loaded)
		load(object);
	symbol = symbol_find(object->symbols, object->nr_symbols, offset) ?: &object->unknown;
	return (struct place){ symbol, offset - symbol->start };
}
