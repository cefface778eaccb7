/* SPDX-License-Identifier: MIT */
/* What the parts of muxq-http share. */
#ifndef HTTP_SERVER_H
#define HTTP_SERVER_H

#include <netdb.h>
#include <stdatomic.h>

#include "parser.h"

#define TEXT(text) ((struct iovec){ (void *)(text), strlen(text) })
#define FRAMING(end)                                           \
	.size = sizeof(struct muxq_attach_opts),               \
	.framing = MUXQ_FRAMING_DELIMITER, .length = MAX_HEAD, \
	.delimiter = end, .delimiter_length = sizeof(end) - 1

/* Each token leads to one of these. It has to finish an engine's event. */
struct handler {
	void (*handle)(struct handler *self, const struct muxq_event *event);
};

extern struct server {
	struct muxq *q;
	struct muxq_attach_opts heads; /* with the timeouts, and no TLS */
	int root;
	struct addrinfo *upstream; /* or NULL */
	const char *upstream_name;
	bool tls;
	atomic_bool stopping;
} server;

/* client.c */
void client_open(const struct muxq_event *connected);

/* files.c: these parts answer a request, and are good until the thread's next call. */
struct response {
	struct iovec parts[3];
	unsigned int count, flags;
	struct muxq_file file; /* with MUXQ_FILE; the caller closes it */
	char text[1024];
};

void serve_file(const struct parsed *request, struct response *response);

/* proxy.c */
struct upstream;

/* Returns NULL if it has failed. Otherwise the caller has to let go of it. */
struct upstream *upstream_open(muxq_source client, int fd,
			       const struct parsed *request,
			       muxq_source *source);
/* Once the response has ended too, the client is resumed. */
void upstream_let_go(struct upstream *upstream);

/* status.c */
/* The fields that begin each response of our own, in @to. Returns their end. */
char *status_begin(char *to, int status);
/* What ends the head of a response. */
const char *status_end(bool keep_alive, bool is_old);
/* A whole response with a line of text, in @to. @request may be NULL. */
struct iovec status_page(char to[static 1024], int status, const char *fields,
			 const struct parsed *request);
/* Sends that page and shuts the source down. */
void refuse(muxq_source client, int status);
void format_date(char to[static 32], time_t time);

#endif
