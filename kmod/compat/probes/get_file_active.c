// SPDX-License-Identifier: GPL-2.0-only
#include <linux/fs.h>

void *muxq_probe = get_file_active;
