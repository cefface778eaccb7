// SPDX-License-Identifier: GPL-2.0-only
/*
 * For test guests only: mends a race in QEMU 7.2.
 *
 * Linux patches its code by way of a breakpoint. If one emulated CPU translates the
 * breakpoint just as another replaces it, QEMU keeps that translation. Linux 6.12 then dies
 * of an "int3" that is not in its memory. Linux 6.1 runs it again for ever, before any
 * notifier is called, and so this takes over the interrupt's gate. A write to the byte
 * makes QEMU translate it again.
 */
#include <linux/module.h>
#include <asm/desc.h>
#include <asm/trapnr.h>

#include "entry.h"

unsigned long kernel_int3;
unsigned int retranslations;
module_param(retranslations, uint, 0444);

/* Only one CPU is up. */
static int __init retranslate_init(void)
{
	unsigned long handler = (unsigned long)retranslate_int3;
	unsigned long cr0 = read_cr0();
	struct desc_ptr table;
	gate_desc *gate;

	store_idt(&table);
	gate = (gate_desc *)table.address + X86_TRAP_BP;
	kernel_int3 = gate_offset(gate);

	/* The table is read-only, and write_cr0() would keep it so. */
	local_irq_disable();
	asm volatile("mov %0, %%cr0" : : "r"(cr0 & ~X86_CR0_WP) : "memory");
	gate->offset_low = handler;
	gate->offset_middle = handler >> 16;
	gate->offset_high = handler >> 32;
	asm volatile("mov %0, %%cr0" : : "r"(cr0) : "memory");
	local_irq_enable();
	return 0;
}
module_init(retranslate_init);

MODULE_DESCRIPTION("Makes QEMU forget a breakpoint that has been patched away");
MODULE_LICENSE("GPL");
