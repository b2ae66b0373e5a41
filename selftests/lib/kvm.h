/* SPDX-License-Identifier: GPL-2.0 */
/* A small KVM guest. */
#ifndef SELFTESTS_KVM_H
#define SELFTESTS_KVM_H

#include <fcntl.h>
#include <linux/kvm.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

/* Returns a vCPU that will retire two instructions for each of @rounds, or -1. */
static inline int guest_create(uint32_t rounds)
{
	/* Real mode. The HLT is intercepted, so it does not retire. */
	static const uint8_t code[] = {
		0x66, 0x49,	/* 1:	dec %ecx */
		0x75, 0xfc,	/*	jnz 1b */
		0xf4,		/*	hlt */
	};
	void *memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	const struct kvm_userspace_memory_region region = {
		.memory_size = 4096,
		.userspace_addr = (uintptr_t)memory,
	};
	const struct kvm_regs regs = { .rflags = 2, .rcx = rounds };
	const int vm = ioctl(open("/dev/kvm", O_RDWR), KVM_CREATE_VM, 0);
	const int vcpu = ioctl(vm, KVM_CREATE_VCPU, 0);
	struct kvm_sregs segments;

	if (ioctl(vm, KVM_SET_USER_MEMORY_REGION, &region) || ioctl(vcpu, KVM_GET_SREGS, &segments))
		return -1;
	memcpy(memory, code, sizeof(code));
	segments.cs.base = 0;
	segments.cs.selector = 0;
	if (ioctl(vcpu, KVM_SET_SREGS, &segments) || ioctl(vcpu, KVM_SET_REGS, &regs))
		return -1;
	return vcpu;
}

/* Returns whether it ran to its end. */
static inline bool guest_run(int vcpu)
{
	const struct kvm_run *run = mmap(NULL, sizeof(*run), PROT_READ, MAP_SHARED, vcpu, 0);

	return run != MAP_FAILED && !ioctl(vcpu, KVM_RUN, 0) && run->exit_reason == KVM_EXIT_HLT;
}

#endif
