/* SPDX-License-Identifier: GPL-2.0 */
/* The only places where the module's registers side touches an MSR. */
#ifndef PMCX_HARDWARE_H
#define PMCX_HARDWARE_H

#include <linux/smp.h>
#include <asm/asm.h>

#include "catalogue.h"

/*
 * Both return false on a fault. Unlike the kernel's helpers they do not fire
 * msr:read_msr and msr:write_msr, which would show each access twice in a trace,
 * and the second time with its hidden bits.
 */
static __always_inline bool pmcx_rdmsr(u32 msr, u64 *value)
{
	unsigned long low, high;
	u32 done = 0;

	asm volatile("1: rdmsr\n"
		     "   inc %[done]\n"
		     "2:\n"
		     _ASM_EXTABLE(1b, 2b)
		     : "=a" (low), "=d" (high), [done] "+r" (done) : "c" (msr));
	*value = high << 32 | low;
	return done;
}

static __always_inline bool pmcx_wrmsr(u32 msr, u64 value)
{
	u32 done = 0;

	asm volatile("1: wrmsr\n"
		     "   inc %[done]\n"
		     "2:\n"
		     _ASM_EXTABLE(1b, 2b)
		     : [done] "+r" (done)
		     : "c" (msr), "a" ((u32)value), "d" ((u32)(value >> 32)) : "memory");
	return done;
}

/* What to write to change the bits of @mask, in a register that holds @old. */
static inline u64 pmcx_merge(const struct pmcx_reg *reg, u64 old, u64 mask, u64 value)
{
	return (old & ~(mask | reg->cleared)) | (value & mask);
}

/* Runs @fn on @cpu with interrupts off, unless the CPU is offline. */
static __always_inline void pmcx_call_on(unsigned int cpu, smp_call_func_t fn, void *info)
{
	if (cpu == get_cpu()) {
		local_irq_disable();
		fn(info);
		local_irq_enable();
	} else {
		smp_call_function_single(cpu, fn, info, true);
	}
	put_cpu();
}

#endif
