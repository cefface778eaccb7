/* SPDX-License-Identifier: MIT */
/* The port to muxq.ko, and the threads that are donated to it. */
#ifndef MUXQ_KERNEL_ENGINE_H
#define MUXQ_KERNEL_ENGINE_H

#include "engine/port.h"

extern const struct muxq_port_ops muxq_kernel_port;

#endif /* MUXQ_KERNEL_ENGINE_H */
