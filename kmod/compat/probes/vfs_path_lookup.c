// SPDX-License-Identifier: GPL-2.0-only
#include <linux/namei.h>

void *muxq_probe = vfs_path_lookup;
