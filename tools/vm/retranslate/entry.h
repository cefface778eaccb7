/* SPDX-License-Identifier: GPL-2.0-only */
/* What entry.S defines and uses. */
#ifndef _RETRANSLATE_ENTRY_H
#define _RETRANSLATE_ENTRY_H

void retranslate_int3(void);

extern unsigned long kernel_int3;
extern unsigned int retranslations;

#endif /* _RETRANSLATE_ENTRY_H */
