// SPDX-License-Identifier: GPL-2.0
/*
 * hop: 8 threads, each of which moves 25 times to the next of CPUs 0 to 3, and
 * retires 20,000 instructions there. With 68 in the first thread and 7 more in
 * each of the others, that is 4,000,124 in user mode. The threads use no stack.
 */
asm(".globl _start\n"
	".type _start, @function\n"
	"_start:\n"
	"	mov $8, %ebx\n"
	"1:	mov $56, %eax\n"		/* clone */
	"	mov $0x10f00, %edi\n"		/* VM, FS, FILES, SIGHAND and THREAD */
	"	xor %esi, %esi\n"
	"	syscall\n"
	"	test %eax, %eax\n"
	"	jz 2f\n"
	"	dec %ebx\n"
	"	jnz 1b\n"
	"0:	mov $60, %eax\n"		/* exit, of this thread alone */
	"	xor %edi, %edi\n"
	"	syscall\n"
	"2:	mov $25, %ebp\n"
	"3:	lea (%rbx,%rbp), %eax\n"
	"	and $3, %eax\n"
	"	lea 5f(,%rax,8), %rdx\n"
	"	xor %edi, %edi\n"
	"	mov $8, %esi\n"
	"	mov $203, %eax\n"		/* sched_setaffinity */
	"	syscall\n"
	"	mov $9995, %ecx\n"
	"4:	dec %ecx\n"
	"	jnz 4b\n"
	"	dec %ebp\n"
	"	jnz 3b\n"
	"	jmp 0b\n"
	"5:	.quad 1, 2, 4, 8\n"
	".size _start, . - _start\n");
