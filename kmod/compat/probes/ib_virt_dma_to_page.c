// SPDX-License-Identifier: GPL-2.0-only
#include <rdma/ib_verbs.h>

void *muxq_probe = ib_virt_dma_to_page;
