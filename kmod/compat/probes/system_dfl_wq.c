// SPDX-License-Identifier: GPL-2.0-only
#include <linux/workqueue.h>

void *muxq_probe = &system_dfl_wq;
