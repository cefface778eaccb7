/* SPDX-License-Identifier: MIT */
/* The backend on muxq.ko. lanes.c has its waits. */
#ifndef MUXQ_KERNEL_BACKEND_H
#define MUXQ_KERNEL_BACKEND_H

#include "queue.h"

extern const struct muxq_backend_ops muxq_kernel_backend;

#endif /* MUXQ_KERNEL_BACKEND_H */
