/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM pmcx

#if !defined(PMCX_COUNTER_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define PMCX_COUNTER_TRACE_H

#include <linux/tracepoint.h>

/* The pool has added a counter on @cpu, or removed one. @val is its config. */
TRACE_EVENT(counter,
	    TP_PROTO(unsigned int cpu, u32 type, u64 config, bool add),
	    TP_ARGS(cpu, type, config, add),
	    TP_STRUCT__entry(__field(u64, val)
			     __field(u32, msr)
			     __field(u32, type)
			     __field(u32, target_cpu)
			     __field(bool, add)),
	    TP_fast_assign(__entry->val = config;
			   __entry->msr = 0;
			   __entry->type = type;
			   __entry->target_cpu = cpu;
			   __entry->add = add;),
	    TP_printk("%s cpu=%u type=%u config=0x%llx", __entry->add ? "add" : "remove",
		      __entry->target_cpu, __entry->type, __entry->val));

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH counter
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
