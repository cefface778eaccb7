// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sched.h>

int muxq_probe = offsetof(struct sched_entity, custom_slice);
