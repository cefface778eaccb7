/* SPDX-License-Identifier: MIT */
/* Moving bytes both ways between a TLS session and a unix socket. The caller locks. */
#ifndef MUXQ_ENGINE_PUMP_H
#define MUXQ_ENGINE_PUMP_H

#include "port.h"

struct muxq_flow {
	char *rest; /* of a record that its destination did not take, or NULL */
	int length;
	bool read_all, ended;
	uint64_t moved;
};

struct muxq_pump {
	const struct muxq_tls_ops *ops;
	void *session;
	int wire, inner; /* the connection, and our end of the unix socket */
	struct muxq_flow in, out;
};

/*
 * Each returns 1 if there may be more, 0 if it has ended or must wait, or a negative
 * errno. The first returns -ENODATA once, at an end with no close_notify.
 */
int muxq_pump_in(struct muxq_pump *pump);
int muxq_pump_out(struct muxq_pump *pump);

#endif /* MUXQ_ENGINE_PUMP_H */
