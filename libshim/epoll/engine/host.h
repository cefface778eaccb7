/* SPDX-License-Identifier: MIT */
/*
 * The host of logic/ where there is no module. The engine's sockets, its timer and
 * its bell are in an epoll instance of their own, inside that of the queue. Whoever
 * writes an instruction, or gets an event of that instance, takes a turn.
 */
#ifndef MUXQ_EPOLL_ENGINE_HOST_H
#define MUXQ_EPOLL_ENGINE_HOST_H

#include "engine/port.h"

extern const struct muxq_port_ops muxq_epoll_port;

#endif /* MUXQ_EPOLL_ENGINE_HOST_H */
