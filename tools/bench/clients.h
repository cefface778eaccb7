/* SPDX-License-Identifier: MIT */
#ifndef BENCH_CLIENTS_H
#define BENCH_CLIENTS_H

#include "util.h"

struct http_load {
	double rate; /* a second; or 0 for one request at all times on each connection */
	int64_t ns;
	int slow_every; /* so many requests have one for /slow; or 0 */
};

struct http_outcome {
	long requests;
	double p50_ms, p99_ms; /* from when each was due */
};

/* Each reply has to have this body, which the caller keeps. */
struct http_clients *http_connect(int port, const char *path, const void *body,
				  size_t length);
void http_close(struct http_clients *clients);
struct http_outcome http_run(struct http_clients *clients,
			     const struct http_load *load);

#endif
