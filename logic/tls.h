/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Kernel TLS encrypts the data, and leaves all other records to its user. */
#ifndef _MUXQ_TLS_H
#define _MUXQ_TLS_H

#include "conn.h"

int muxq_tls_control(struct muxq_conn *conn);
int muxq_tls_close(struct muxq_conn *conn);

#endif /* _MUXQ_TLS_H */
