// SPDX-License-Identifier: GPL-2.0-only
/*
 * For test guests only: mends a race in QEMU before 8.1.
 *
 * Linux patches its code by way of a breakpoint. If one emulated CPU translates the
 * breakpoint just as another replaces it, QEMU keeps that translation, and the kernel dies
 * of an "int3" that is not in its memory. A write to the byte makes QEMU translate it again.
 */
#include <linux/kdebug.h>
#include <linux/module.h>
#include <asm/text-patching.h>

/* A breakpoint that is in memory may be the next patch's, but not this often. */
#define MAX_REAL_BREAKPOINTS 100

static int retranslate(struct notifier_block *block, unsigned long kind,
		       void *data)
{
	static atomic_t real;
	struct pt_regs *regs = ((struct die_args *)data)->regs;
	unsigned long cr0;
	u8 *opcode;

	if (kind != DIE_INT3 || user_mode(regs))
		return NOTIFY_DONE;
	opcode = (u8 *)regs->ip - INT3_INSN_SIZE;
	if (READ_ONCE(*opcode) == INT3_INSN_OPCODE &&
	    atomic_inc_return(&real) > MAX_REAL_BREAKPOINTS)
		return NOTIFY_DONE;

	/* Code is read-only, write_cr0() keeps it so, and nothing else may run here. */
	cr0 = read_cr0();
	asm volatile("mov %1, %%cr0; lock orb $0, %0; mov %2, %%cr0"
		     : "+m"(*opcode)
		     : "r"(cr0 & ~X86_CR0_WP), "r"(cr0)
		     : "cc", "memory");
	regs->ip = (unsigned long)opcode;
	pr_info("retranslated %pS\n", opcode);
	return NOTIFY_STOP;
}

static struct notifier_block retranslate_block = {
	.notifier_call = retranslate,
};

static int __init retranslate_init(void)
{
	return register_die_notifier(&retranslate_block);
}
module_init(retranslate_init);

MODULE_DESCRIPTION("Makes QEMU forget a breakpoint that has been patched away");
MODULE_LICENSE("GPL");
