// SPDX-License-Identifier: GPL-2.0
/*
 * Retire 2059 instructions in user mode, many of which an emulator has to
 * restart: 512 stores that each fault a page in, and a REP STOSB over 512 more.
 */
asm(".lcomm pages, 4096 * 1024\n"
	".globl _start\n"
	"_start:\n"
	"	lea pages(%rip), %rdi\n"
	"	mov $512, %ecx\n"
	"1:	movb $1, (%rdi)\n"
	"	add $4096, %rdi\n"
	"	dec %ecx\n"
	"	jnz 1b\n"
	"	mov $4096 * 512, %ecx\n"
	"	mov $1, %al\n"
	"	rep stosb\n"
	"	rep stosb\n"
	"	mov $39, %eax\n"
	"	syscall\n"
	"	mov $60, %eax\n"
	"	xor %edi, %edi\n"
	"	syscall\n");
