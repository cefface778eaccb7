/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_DEVICE_H
#define _MUXQ_DEVICE_H

#include <linux/fs.h>

/* Whether the engine and scheduling are built in. If not, the compiler drops each call of them. */
#define MUXQ_HAS_EXTENSIONS (!IS_ENABLED(CONFIG_MUXQ_CORE_ONLY))

extern const struct file_operations muxq_fops;

#endif /* _MUXQ_DEVICE_H */
