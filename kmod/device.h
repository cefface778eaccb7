/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_DEVICE_H
#define _MUXQ_DEVICE_H

#include <linux/fs.h>

extern const struct file_operations muxq_fops;

#endif /* _MUXQ_DEVICE_H */
