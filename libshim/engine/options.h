/* SPDX-License-Identifier: MIT */
/*
 * The options that a socket may have when it is attached.
 *
 * An event has no place for ancillary data, and the engine does not read the error
 * queue, which would fill the receive buffer. So options that ask for either are
 * refused, as are those under which a read or a send is no longer one message.
 */
#ifndef MUXQ_ENGINE_OPTIONS_H
#define MUXQ_ENGINE_OPTIONS_H

#include "port.h"

int muxq_socket_prepare(int fd, int type, uint32_t *flags);
uint32_t muxq_kernel_tls(int fd);

#endif /* MUXQ_ENGINE_OPTIONS_H */
