// SPDX-License-Identifier: GPL-2.0
/*
 * gated FIFO N: wait for a writer to open FIFO, and go on as "loop N" does. That
 * takes 4 more instructions before the wait, and 3 after it.
 */
#include "loop.c"	/* NOLINT(bugprone-suspicious-include) */

asm(".globl gated\n"
	"gated:\n"
	"	mov $2, %eax\n"
	"	mov 16(%rsp), %rdi\n"
	"	xor %esi, %esi\n"
	"	syscall\n"
	"	pop %rax\n"
	"	movq $2, (%rsp)\n"
	"	jmp _start\n");
