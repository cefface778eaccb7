// SPDX-License-Identifier: GPL-2.0-only
#include <linux/hrtimer.h>

void *muxq_probe = hrtimer_setup;
