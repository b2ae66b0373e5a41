// SPDX-License-Identifier: GPL-2.0
// rig: 6.1/zen2 6.12/zen5 7.3/zen5
/* The host and guest filters, with a small KVM guest. */
#include <fcntl.h>
#include <linux/kvm.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "lib/sets.h"
#include "lib/test.h"

#define ROUNDS	1000000ULL

/* Real mode. The HLT is intercepted, so it does not retire. */
static const uint8_t guest_code[] = {
	0x66, 0x49,	/* 1:	dec %ecx */
	0x75, 0xfc,	/*	jnz 1b */
	0xf4,		/*	hlt */
};

FIXTURE(guest) {
	int vcpu;
	struct kvm_run *run;
};

FIXTURE_VARIANT(guest) {
	unsigned int flags;
};

FIXTURE_VARIANT_ADD(guest, pooled) { PMCX_SET_POOL_ONLY };
FIXTURE_VARIANT_ADD(guest, direct) { PMCX_SET_NO_POOL };

FIXTURE_SETUP(guest)
{
	struct kvm_userspace_memory_region region = { .memory_size = 4096 };
	struct kvm_regs regs = { .rflags = 2, .rcx = ROUNDS };
	struct kvm_sregs segments;
	void *memory;
	int kvm, vm;

	NEED("pmu root kvm");
	kvm = open("/dev/kvm", O_RDWR);
	vm = ioctl(kvm, KVM_CREATE_VM, 0);
	memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	memcpy(memory, guest_code, sizeof(guest_code));
	region.userspace_addr = (uintptr_t)memory;
	ASSERT_EQ(0, ioctl(vm, KVM_SET_USER_MEMORY_REGION, &region));

	self->vcpu = ioctl(vm, KVM_CREATE_VCPU, 0);
	self->run = mmap(NULL, sizeof(*self->run), PROT_READ, MAP_SHARED, self->vcpu, 0);
	ASSERT_EQ(0, ioctl(self->vcpu, KVM_GET_SREGS, &segments));
	segments.cs.base = 0;
	segments.cs.selector = 0;
	ASSERT_EQ(0, ioctl(self->vcpu, KVM_SET_SREGS, &segments));
	ASSERT_EQ(0, ioctl(self->vcpu, KVM_SET_REGS, &regs));
}

FIXTURE_TEARDOWN(guest)
{
}

TEST_F(guest, the_guest_has_its_known_count_and_the_host_the_rest)
{
	struct pmcx_set *set = open_set("instructions:G,instructions:H,instructions:GH",
					.flags = variant->flags);
	uint64_t values[3];

	ASSERT_NE(NULL, set);
	ASSERT_EQ(0, ioctl(self->vcpu, KVM_RUN, 0));
	ASSERT_EQ(KVM_EXIT_HLT, self->run->exit_reason);
	spin(ROUNDS);
	ASSERT_EQ(0, pmcx_set_values(set, values));

	EXPECT_COUNT(2 * ROUNDS, values[0]);
	EXPECT_LE(2 * ROUNDS, values[1]);
	/* The counters are read one after another, while the host's runs on. */
	EXPECT_LT(llabs((int64_t)(values[0] + values[1] - values[2])), values[2] / 100);
}

TEST_HARNESS_MAIN
