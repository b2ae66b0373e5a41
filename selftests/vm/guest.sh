# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The guest's files: uncompressed archives, which the kernel unpacks in turn.
# They are all in memory, so that no test waits for a disk.

LIBDIR=usr/lib/x86_64-linux-gnu

# guest_list KIND: the rest of the lines of that kind in guest.d.
guest_list()
{
	sed -n "s/^$1 //p" "$VM_DIR"/guest.d/*
}

# archive DIR: write it to standard output.
archive()
{
	(cd "$1" && find . -mindepth 1 | cpio --quiet -o -H newc -R 0:0)
}

# libraries FILE...: those of the host that the programs among the files need.
libraries()
{
	{ ldd "$@" 2>/dev/null || true; } | sed -En 's,.* => ((/usr)?/lib/[^ ]*) .*,\1,p' | sort -u
}

copy_listed()
{
	local item

	guest_list program | cut -d' ' -f2- | xargs -n 1 | sort -u | while read -r item; do
		cp -L --remove-destination "$(PATH=/usr/bin:/usr/sbin type -P "$item")" usr/bin/ ||
			die "guest.d names the program $item, which its package lacks"
	done
	guest_list file | cut -d' ' -f2- | xargs -r cp -rL --parents -t .
}

# bookworm's own perf has no event names for Zen 5.
PERF=linux-perf/bookworm-backports

guest_packages()
{
	{ guest_list program; guest_list file; } | cut -d' ' -f1 | sort -u
	debian apt-cache depends $PERF | sed -n 's/^ *Depends: \(lib.*\)/\1/p'
}

make_base()
{
	local perf name

	# shellcheck disable=SC2046 # one word for each package
	host_packages $(guest_packages)
	perf=$(cached perf unpack_packages . $PERF)
	mkdir -p root/{"$LIBDIR",usr/bin,usr/lib64,etc,dev,proc,sys,run,root,tmp}
	cd root || return
	ln -s usr/bin usr/lib usr/lib64 .
	ln -s usr/bin sbin
	ln -s bin usr/sbin
	cp /bin/busybox "$perf/usr/bin/perf" usr/bin/
	cp -L /lib64/ld-linux-x86-64.so.2 usr/lib64/
	copy_listed
	ln -s mawk usr/bin/awk
	ln -s dash usr/bin/sh
	libraries usr/bin/* | tee ../libraries | xargs cp -L -t "$LIBDIR"
	for name in $(busybox --list); do
		[[ -e usr/bin/$name ]] || ln -s busybox "usr/bin/$name"
	done
	printf '%s\n' root:x:0:0::/root:/bin/bash nobody:x:65534:65534::/tmp:/bin/bash \
		member:x:1000:1000::/tmp:/bin/bash outsider:x:1001:1001::/tmp:/bin/bash >etc/passwd
	printf '%s\n' root:x:0: nogroup:x:65534: pmcx:x:990:member member:x:1000: \
		outsider:x:1001: >etc/group
	echo '127.0.0.1 localhost' >etc/hosts
	ldconfig -r .
	archive . >../cpio
	rm -r ../root
}

# make_modules BOOT: the listed modules that this kernel has, and what they need.
make_modules()
{
	local release file dest

	release=$(basename "$1"/lib/modules/*)
	dest=root/usr/lib/modules/$release
	mkdir -p "$dest"
	cp "$1/lib/modules/$release"/modules.{order,builtin,builtin.modinfo} "$dest"
	{ guest_list module | xargs modprobe -d "$1" -S "$release" -qaD || true; } |
		awk '$1 == "insmod" { print $2 }' | sort -u | while read -r file; do
		xz -dcf "$file" >"$dest/$(basename "$file" .xz)"
	done
	ln -s usr/lib root/lib
	depmod -b root "$release"
	rm root/lib
	archive root >cpio
	rm -r root
}

# guest_archive BOOT DIR: the whole guest, ending with the files of DIR.
guest_archive()
{
	local key base modules programs

	key=$(cat "$VM_DIR/guest.sh" "$VM_DIR"/guest.d/* | digest)
	base=$(cached "guest-$key" make_base)
	modules=$(cached "guest-$key-${1##*/}" make_modules "$1")
	mapfile -t programs < <(find "$2" -type f -executable ! -name '*.sh')
	mkdir -p "$2/$LIBDIR"
	libraries "${programs[@]}" | { grep -vxFf "$base/libraries" || true; } |
		xargs -r cp -L -t "$2/$LIBDIR"
	cat "$base/cpio" "$modules/cpio"
	archive "$2"
}
