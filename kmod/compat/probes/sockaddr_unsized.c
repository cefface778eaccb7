// SPDX-License-Identifier: GPL-2.0-only
#include <linux/socket.h>

int muxq_probe = sizeof(struct sockaddr_unsized);
