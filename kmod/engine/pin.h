/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_ENGINE_PIN_H
#define _MUXQ_ENGINE_PIN_H

#include "logic/machine_types.h"

int muxq_region_register(struct muxq_machine *machine, void __user *argp);

#endif /* _MUXQ_ENGINE_PIN_H */
