// SPDX-License-Identifier: GPL-2.0
/*
 * Which files lie behind sampled addresses.
 *
 * perf's records of mmap() are not to be had for a kernel counter, and a short
 * process is gone before anyone could read its /proc/PID/maps. So a sample in an
 * address space that is new, or may have changed, takes a reference to it and
 * a new ID. A worker then writes its maps under that ID, even if the process has
 * exited by then. A process that is never sampled costs nothing.
 *
 * Where there are too many maps for the ring, or they change too often to be walked
 * each time, only those with recent samples are written. A sample outside them then
 * gets a new ID.
 */
#include <linux/delay.h>
#include <linux/fs_struct.h>
#include <linux/hash.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/sort.h>

#include "compat.h"
#include "kick.h"
#include "space.h"

#define NR_SLOTS	16
#define NR_SAMPLED	16
#define KNOWN_BITS	8
#define LOCK_TRIES	500

/*
 * What a process unmaps is nearly always data, so one that does it all the time
 * is walked only so often: after a burst, for a hundredth of the time at most.
 */
#define PAUSE_MIN_NS	(10 * NSEC_PER_MSEC)
#define PAUSE_WALKS	100
#define BURST_WALKS	16

/* Of the ring, for a map with a long path. */
#define ROOM_PER_MAP	256

/* A sampled address, and once the worker has written its map, where that lies. */
struct sampled {
	unsigned long ip;
	unsigned long start;
	unsigned long end;
};

/**
 * struct space_slot - an address space that was sampled lately
 * @ctx_id: which; x86 never uses one twice
 * @exec_vm: its executable pages at the time
 * @tlb_gen: its TLB generation, which advances if anything is unmapped
 * @due: a new @tlb_gen is ignored until this time
 * @mm: a reference for the worker, until it has taken it
 * @id: for samples
 * @sparse: only the maps of @sampled have been written under @id
 * @next: the oldest of @sampled
 * @sampled: the latest addresses that needed maps
 *
 * While @mm is set, the sampler only adds to @sampled. A race over that array can
 * leave a sample without its map, but never gives it a wrong one.
 */
struct space_slot {
	u64 ctx_id;
	unsigned long exec_vm;
	u64 tlb_gen;
	s64 due;
	struct mm_struct *mm;
	u32 id;
	bool sparse;
	unsigned int next;
	struct sampled sampled[NR_SAMPLED];
};

/* One for each ring of samples, used by whoever writes that ring. */
struct space_cache {
	struct space_slot slots[NR_SLOTS];
	struct pmcx_kick kick;
	struct pmcx_spaces *spaces;
} ____cacheline_aligned;

/**
 * struct pmcx_spaces - the address spaces of one stream
 * @last_id: given out
 * @root: the opener's root directory
 * @finish: writes the last maps
 * @lock: guards @writer, @known, the names, and the clearing of a slot's mm
 * @writer: the ring for maps; NULL once the stream has stopped
 * @known: spaces whose maps have been written, by a digest of those
 * @root_name: room for the path of @root
 * @file_name: room for that of a file
 * @nr_caches: of @caches
 * @caches: see there
 */
struct pmcx_spaces {
	atomic_t last_id;
	struct path root;
	struct work_struct finish;
	struct mutex lock;	/* see main.c for the order */
	struct pmcx_writer *writer;
	struct space_known {
		u64 digest;
		u32 id;
	} known[1 << KNOWN_BITS];
	char root_name[PATH_MAX];
	char file_name[PATH_MAX];
	unsigned int nr_caches;
	struct space_cache caches[];
};

static bool is_code(const struct vm_area_struct *vma)
{
	return vma->vm_flags & VM_EXEC &&
	       (vma->vm_file || vma->vm_start == (unsigned long)vma->vm_mm->context.vdso);
}

static struct vm_area_struct *next_code(struct mm_struct *mm, unsigned long address)
{
	struct vm_area_struct *vma;

	for (; (vma = find_vma(mm, address)) && !is_code(vma); address = vma->vm_end)
		cond_resched();
	return vma;
}

#define for_each_code(vma, mm) \
	for (vma = next_code(mm, 0); vma; vma = next_code(mm, (vma)->vm_end))

static void fill_map(struct pmcx_map *map, struct vm_area_struct *vma)
{
	*map = (struct pmcx_map){ .start = vma->vm_start, .end = vma->vm_end };
	if (vma->vm_file) {
		map->offset = (u64)vma->vm_pgoff << PAGE_SHIFT;
		map->inode = d_inode(file_user_path(vma->vm_file)->dentry)->i_ino;
		map->file_size = i_size_read(file_inode(vma->vm_file));
	}
}

static u64 stir(u64 digest, u64 word)
{
	return rol64((digest ^ word) * GOLDEN_RATIO_64, 32);
}

/* 0 if there are more than @most maps. */
static u64 digest_of(struct mm_struct *mm, unsigned int most)
{
	struct vm_area_struct *vma;
	struct pmcx_map map;
	u64 digest = 1;

	for_each_code(vma, mm) {
		if (!most--)
			return 0;
		fill_map(&map, vma);
		digest = stir(stir(stir(digest, map.start), map.end), map.offset);
		digest = stir(stir(digest, map.inode), map.file_size);
	}
	return digest;
}

/* A worker's paths start at the root of the mount namespace, even after a chroot(). */
static const char *path_of(struct pmcx_spaces *spaces, struct vm_area_struct *vma,
			   const char *root)
{
	const char *path;
	size_t length;

	if (!vma->vm_file)
		return "[vdso]";
	path = d_path(file_user_path(vma->vm_file), spaces->file_name, PATH_MAX);
	if (IS_ERR(path) || IS_ERR(root))
		return "[too long]";
	length = str_has_prefix(path, root);
	return path[length] == '/' ? path + length : path;
}

static bool write_map(struct pmcx_writer *writer, struct vm_area_struct *vma, const char *path)
{
	const size_t length = strlen(path);
	const u32 size = ALIGN(sizeof(struct pmcx_map) + length + 1, 8);
	/* The record of the space must fit too, or these would pass for another's. */
	struct pmcx_map *map = pmcx_ring_reserve(writer, size + sizeof(struct pmcx_space));

	if (!map)
		return false;
	fill_map(map, vma);
	memset(map->path, 0, size - sizeof(*map));
	memcpy(map->path, path, length);
	pmcx_ring_commit(writer, &map->record, PMCX_RECORD_MAP, size, PMCX_NO_CPU);
	return true;
}

static void write_maps(struct pmcx_spaces *spaces, struct mm_struct *mm, struct pmcx_space *space)
{
	const char *root = d_path(&spaces->root, spaces->root_name, PATH_MAX);
	struct vm_area_struct *vma;

	for_each_code(vma, mm) {
		if (!write_map(spaces->writer, vma, path_of(spaces, vma, root))) {
			space->flags |= PMCX_SPACE_PARTIAL;
			break;
		}
		space->nr_maps++;
	}
}

static int compare_addresses(const void *a, const void *b)
{
	const unsigned long x = *(const unsigned long *)a, y = *(const unsigned long *)b;

	return (x > y) - (x < y);
}

static void write_sampled_maps(struct pmcx_spaces *spaces, struct mm_struct *mm,
			       struct space_slot *slot, struct pmcx_space *space)
{
	const char *root = d_path(&spaces->root, spaces->root_name, PATH_MAX);
	unsigned long starts[NR_SAMPLED];
	struct vm_area_struct *vma;
	unsigned int i, nr = 0;

	for (i = 0; i < NR_SAMPLED; i++) {
		struct sampled *sampled = &slot->sampled[i];
		const unsigned long ip = READ_ONCE(sampled->ip);

		vma = find_vma_intersection(mm, ip, ip + 1);
		WRITE_ONCE(sampled->start, vma ? vma->vm_start : 0);
		WRITE_ONCE(sampled->end, vma ? vma->vm_end : 0);
		if (vma && is_code(vma))
			starts[nr++] = vma->vm_start;
	}
	sort(starts, nr, sizeof(*starts), compare_addresses, NULL);
	for (i = 0; i < nr; i++) {
		if (i && starts[i] == starts[i - 1])
			continue;
		vma = find_vma(mm, starts[i]);
		space->nr_maps += write_map(spaces->writer, vma, path_of(spaces, vma, root));
	}
	space->flags |= PMCX_SPACE_PARTIAL;
}

/*
 * A user can keep an mmap_lock for ever, with FUSE for one, and a policy load
 * may be waiting for this stream.
 */
static bool lock_maps(struct mm_struct *mm)
{
	unsigned int tries;

	for (tries = 0; tries < LOCK_TRIES; tries++) {
		if (mmap_read_trylock(mm))
			return true;
		usleep_range(100, 200);
	}
	return false;
}

/* Without @walk it writes only the sampled maps. Returns false unless the reader gets all. */
static bool write_space(struct pmcx_spaces *spaces, struct mm_struct *mm, struct space_slot *slot,
			u32 id, bool walk)
{
	struct pmcx_space space = { .id = id }, *record;
	struct space_known *known = NULL;
	u64 digest = 0;

	if (lock_maps(mm)) {
		digest = walk ? digest_of(mm, spaces->writer->size / ROOM_PER_MAP) : 0;
		known = &spaces->known[hash_64(digest, KNOWN_BITS)];
		if (!digest)
			write_sampled_maps(spaces, mm, slot, &space);
		else if (known->id && known->digest == digest)
			space.same_as = known->id;
		else
			write_maps(spaces, mm, &space);
		mmap_read_unlock(mm);
	} else {
		space.flags = PMCX_SPACE_PARTIAL;
	}

	record = pmcx_ring_reserve(spaces->writer, sizeof(space));
	if (!record)
		return false;
	*record = space;
	pmcx_ring_commit(spaces->writer, &record->record, PMCX_RECORD_SPACE, sizeof(space),
			 PMCX_NO_CPU);
	if (!space.flags && !space.same_as)
		*known = (struct space_known){ digest, id };
	return !space.flags;
}

static void describe(struct pmcx_spaces *spaces, struct space_slot *slot)
{
	const u32 id = slot->id;
	struct mm_struct *mm;
	s64 start, pause;
	bool walk;

	mutex_lock(&spaces->lock);
	/* From here on, a change in the address space gets a new ID. */
	mm = xchg(&slot->mm, NULL);
	start = ktime_get_ns();
	walk = start >= READ_ONCE(slot->due);
	/* If the slot has been taken meanwhile, these only bring its next ID or move its walk. */
	if (spaces->writer)
		WRITE_ONCE(slot->sparse, !write_space(spaces, mm, slot, id, walk));
	pause = clamp_t(s64, (ktime_get_ns() - start) * PAUSE_WALKS, PAUSE_MIN_NS, NSEC_PER_SEC);
	if (walk)
		WRITE_ONCE(slot->due, pause +
			   clamp_t(s64, READ_ONCE(slot->due), start - BURST_WALKS * pause, start));
	mutex_unlock(&spaces->lock);
	mmput(mm);
}

static void cache_work(struct work_struct *work)
{
	struct space_cache *cache = container_of(work, struct space_cache, kick.work);
	struct space_slot *slot;

	for (slot = cache->slots; slot < cache->slots + NR_SLOTS; slot++)
		/* Pairs with the release in pmcx_space_of_current(). */
		if (smp_load_acquire(&slot->mm))
			describe(cache->spaces, slot);
}

/* The references are left to cache_work(), because dropping one can take any time. */
static void finish_work(struct work_struct *work)
{
	struct pmcx_spaces *spaces = container_of(work, struct pmcx_spaces, finish);
	struct space_cache *cache;
	struct space_slot *slot;

	mutex_lock(&spaces->lock);
	for (cache = spaces->caches; cache < spaces->caches + spaces->nr_caches; cache++)
		for (slot = cache->slots; slot < cache->slots + NR_SLOTS; slot++)
			if (slot->mm)
				write_space(spaces, slot->mm, slot, slot->id, true);
	spaces->writer = NULL;
	mutex_unlock(&spaces->lock);
}

static bool has_map_of(const struct space_slot *slot, unsigned long ip)
{
	const struct sampled *sampled;

	for (sampled = slot->sampled; sampled < slot->sampled + NR_SAMPLED; sampled++)
		if (ip >= READ_ONCE(sampled->start) && ip < READ_ONCE(sampled->end))
			return true;
	return false;
}

/* Until the worker has looked, an address stands for its page. */
static void note_sampled(struct space_slot *slot, unsigned long ip)
{
	struct sampled *oldest = &slot->sampled[slot->next];

	if (!ip || has_map_of(slot, ip))
		return;
	slot->next = (slot->next + 1) % NR_SAMPLED;
	WRITE_ONCE(oldest->ip, ip);
	WRITE_ONCE(oldest->start, ip & PAGE_MASK);
	WRITE_ONCE(oldest->end, PAGE_ALIGN(ip + 1));
}

static bool is_due(const struct space_slot *slot)
{
	return (s64)ktime_get_mono_fast_ns() >= READ_ONCE(slot->due);
}

/* Whether the maps under the slot's ID still explain @ip. */
static bool is_current(const struct space_slot *slot, struct mm_struct *mm, unsigned long ip)
{
	if (unlikely(READ_ONCE(slot->sparse)))
		return (!ip || has_map_of(slot, ip)) && !is_due(slot);
	return slot->exec_vm == READ_ONCE(mm->exec_vm) &&
	       (slot->tlb_gen == atomic64_read(&mm->context.tlb_gen) || !is_due(slot));
}

/* Returns the ID for a sample, or 0. @ip is its user address, or 0. NMI-safe. */
u32 pmcx_space_of_current(struct pmcx_spaces *spaces, unsigned int cache, unsigned long ip)
{
	struct mm_struct *mm = current->mm;
	struct space_slot *slot;
	bool same;

	/* An exec has its new address space before it is known to gain privilege. */
	if (!mm || current->flags & PF_KTHREAD || current->in_execve)
		return 0;
	slot = &spaces->caches[cache].slots[mm->context.ctx_id % NR_SLOTS];
	same = slot->ctx_id == mm->context.ctx_id;

	if (READ_ONCE(slot->mm)) {
		if (same)
			note_sampled(slot, ip);
		return same ? slot->id : 0;
	}
	if (same && is_current(slot, mm, ip))
		return slot->id;

	slot->ctx_id = mm->context.ctx_id;
	slot->exec_vm = READ_ONCE(mm->exec_vm);
	slot->tlb_gen = atomic64_read(&mm->context.tlb_gen);
	if (!same) {
		WRITE_ONCE(slot->due, S64_MIN);
		memset(slot->sampled, 0, sizeof(slot->sampled));
	}
	note_sampled(slot, ip);
	slot->id = atomic_inc_return(&spaces->last_id);
	mmget(mm);
	/* Pairs with the acquire in cache_work(): the ID is there. */
	smp_store_release(&slot->mm, mm);
	pmcx_kick(&spaces->caches[cache].kick);
	return slot->id;
}

struct pmcx_spaces *pmcx_spaces_create(struct pmcx_writer *writer, unsigned int nr_caches)
{
	struct pmcx_spaces *spaces;
	struct space_cache *cache;

	spaces = kvzalloc(struct_size(spaces, caches, nr_caches), GFP_KERNEL_ACCOUNT);
	if (!spaces)
		return NULL;
	get_fs_root(current->fs, &spaces->root);
	INIT_WORK(&spaces->finish, finish_work);
	mutex_init(&spaces->lock);
	spaces->writer = writer;
	spaces->nr_caches = nr_caches;
	for (cache = spaces->caches; cache < spaces->caches + nr_caches; cache++) {
		pmcx_kick_init(&cache->kick, cache_work);
		cache->spaces = spaces;
	}
	return spaces;
}

/*
 * After the last sample, writes the spaces that are still due. Not in the caller,
 * since d_path() goes by its root: that may be anywhere, or gone if it is exiting.
 */
void pmcx_spaces_finish(struct pmcx_spaces *spaces)
{
	queue_work(pmcx_wq, &spaces->finish);
	flush_work(&spaces->finish);
}

void pmcx_spaces_destroy(struct pmcx_spaces *spaces)
{
	unsigned int i;

	for (i = 0; i < spaces->nr_caches; i++)
		pmcx_kick_flush(&spaces->caches[i].kick);
	path_put(&spaces->root);
	kvfree(spaces);
}
