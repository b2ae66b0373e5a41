// SPDX-License-Identifier: GPL-2.0
/*
 * loop N: retire exactly N instructions in user mode, from exec to exit, the
 * last system call included. N is decimal and at least 100; otherwise the exit
 * status is 2. Built without libc, whose start-up has no fixed length.
 *
 * Parsing costs 9 instructions for each digit, and 20 more are run once.
 */
asm(".globl _start\n"
	".type _start, @function\n"
	"_start:\n"
	"	cmpq $2, (%rsp)\n"
	"	jne 4f\n"
	"	mov 16(%rsp), %rsi\n"
	"	xor %ecx, %ecx\n"
	"	xor %edx, %edx\n"
	"1:	movzbl (%rsi), %eax\n"
	"	sub $'0', %eax\n"
	"	cmp $9, %eax\n"
	"	ja 2f\n"
	"	imul $10, %rcx\n"
	"	add %rax, %rcx\n"
	"	inc %rsi\n"
	"	add $9, %rdx\n"
	"	jmp 1b\n"
	"2:	cmp $-'0', %eax\n"
	"	jne 4f\n"
	"	sub %rdx, %rcx\n"
	"	sub $20, %rcx\n"
	"	cmp $2, %rcx\n"
	"	jl 4f\n"
	"	shr %rcx\n"
	"	jnc 3f\n"
	"	nop\n"
	"3:	dec %rcx\n"
	"	jnz 3b\n"
	"	mov $60, %eax\n"
	"	xor %edi, %edi\n"
	"	syscall\n"
	"4:	mov $60, %eax\n"
	"	mov $2, %edi\n"
	"	syscall\n"
	".size _start, . - _start\n");
