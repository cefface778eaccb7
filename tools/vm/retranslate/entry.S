/* SPDX-License-Identifier: GPL-2.0-only */
/* The guest's handler of breakpoints. One that is really there goes on to the kernel's. */
#include <linux/linkage.h>
#include <asm/nospec-branch.h>
#include <asm/processor-flags.h>
#include <asm/unwind_hints.h>

	.text
SYM_CODE_START(retranslate_int3)
	UNWIND_HINT_IRET_REGS
	ENDBR
	testb	$3, 8(%rsp)		/* from user space? */
	jnz	.Lreal
	pushq	%rax
	movq	8(%rsp), %rax
	cmpb	$0xcc, -1(%rax)
	jne	.Lstale
	popq	%rax
.Lreal:
	ANNOTATE_RETPOLINE_SAFE
	jmp	*kernel_int3(%rip)

.Lstale:
	decq	8(%rsp)
	pushq	%rbx
	movq	%cr0, %rbx
	xorq	$X86_CR0_WP, %rbx
	movq	%rbx, %cr0
	lock orb $0, -1(%rax)		/* atomic, as another patch may begin */
	xorq	$X86_CR0_WP, %rbx
	movq	%rbx, %cr0
	lock incl retranslations(%rip)
	popq	%rbx
	popq	%rax
	iretq
SYM_CODE_END(retranslate_int3)
