/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Kernel TLS encrypts the data, and leaves all other records to its user. */
#ifndef _MUXQ_TLS_H
#define _MUXQ_TLS_H

#include "host.h"

struct muxq_tls {
	u32 flags; /* of the attach, for MUXQ_ATTACH_TLS_* */
	u32 ticket; /* bytes of one that have yet to be dropped */
	bool closed; /* the peer has been sent the alert */
};

int muxq_tls_control(struct muxq_conn *conn);
int muxq_tls_close(struct muxq_conn *conn);

#endif /* _MUXQ_TLS_H */
