// SPDX-License-Identifier: GPL-2.0-only
#include <linux/skbuff.h>

const struct ubuf_info_ops muxq_probe = { .complete = NULL };
