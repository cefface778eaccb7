// SPDX-License-Identifier: MIT
/*
 * Each request gets a connection of its own to the upstream. Bodies pass as they are, and
 * the engine reads each side no faster than the other takes them. The two sides know one
 * another by their handles, which are safe to use after either has closed.
 */
#include <errno.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "server.h"

struct upstream {
	struct handler handler;
	struct parser parser;
	muxq_source client;
	int fd;
	/* The client until its request has ended, and our source. */
	atomic_int users;
	bool head_only, keep_alive, is_old; /* of the request */
	bool begun, ended; /* the response */
};

/* Whether @name is among the words of the Connection field. */
static bool is_listed(struct text list, struct text name)
{
	for (int at = 0, length; at < list.length; at += length + 1) {
		length = strcspn(list.at + at, ", \t\r");
		if (length == name.length &&
		    !strncasecmp(list.at + at, name.at, length))
			return true;
	}
	return false;
}

/* All but those that are meant for one hop. A body is framed as it was. */
static void copy_fields(FILE *out, const struct parsed *head)
{
	static const char hops[] =
		"Connection,Keep-Alive,Proxy-Connection,TE,Upgrade,Expect,X-Forwarded-For,X-Forwarded-Proto";
	struct text connection = field_of(head, "Connection");

	for (const struct field *f = head->fields;
	     f < head->fields + head->count; f++) {
		bool needed = text_is(f->name, "Content-Length") ||
			      text_is(f->name, "Transfer-Encoding") ||
			      text_is(f->name, "Host");

		if (needed ||
		    (!is_listed((struct text){ hops, sizeof(hops) - 1 },
				f->name) &&
		     !is_listed(connection, f->name)))
			fprintf(out, "%.*s: %.*s\r\n", f->name.length,
				f->name.at, f->value.length, f->value.at ?: "");
	}
}

static int send_head(muxq_source to, FILE *out, struct iovec *head)
{
	int err = fclose(out) ? -ENOMEM :
				muxq_send(server.q, to, head, 1, MUXQ_MORE, 0);

	free(head->iov_base);
	return err;
}

/* An old client cannot take chunks, so the upstream hears that too. */
static int pass_request(muxq_source to, int client_fd,
			const struct parsed *request)
{
	struct sockaddr_storage peer;
	socklen_t size = sizeof(peer);
	char address[NI_MAXHOST];
	struct iovec head;
	FILE *out = open_memstream((char **)&head.iov_base, &head.iov_len);

	if (!out)
		return -ENOMEM;
	fprintf(out, "%s %.*s HTTP/1.%d\r\n",
		llhttp_method_name(request->method), request->target.length,
		request->target.at, !request->is_old);
	copy_fields(out, request);
	if (!field_of(request, "Host").at)
		fprintf(out, "Host: %s\r\n", server.upstream_name);
	if (!getpeername(client_fd, (struct sockaddr *)&peer, &size) &&
	    !getnameinfo((struct sockaddr *)&peer, size, address,
			 sizeof(address), NULL, 0, NI_NUMERICHOST))
		fprintf(out, "X-Forwarded-For: %s\r\n", address);
	fprintf(out, "X-Forwarded-Proto: %s\r\n%s",
		server.tls ? "https" : "http", status_end(false, false));
	return send_head(to, out, &head);
}

static int pass_response(struct upstream *u, const struct parsed *response)
{
	struct iovec head;
	FILE *out = open_memstream((char **)&head.iov_base, &head.iov_len);

	if (!out)
		return -ENOMEM;
	fprintf(out, "HTTP/1.1 %d %.*s\r\n", response->status,
		response->target.length, response->target.at ?: "");
	copy_fields(out, response);
	fputs(status_end(u->keep_alive, u->is_old), out);
	return send_head(u->client, out, &head);
}

/* With a @status the response has failed, and only a reset can say so once it has begun. */
static void end(struct upstream *u, muxq_source source, int status)
{
	if (status && !u->begun)
		refuse(u->client, status);
	else if (status)
		muxq_remove(server.q, u->client);
	else if (!u->keep_alive)
		muxq_shutdown(server.q, u->client);
	u->ended = true;
	muxq_remove(server.q, source);
}

static void take_input(struct upstream *u, const struct muxq_event *event)
{
	struct iovec data = { event->data, event->length };
	struct parsed p;
	int err;

	parse(&u->parser, event, &p);
	if (p.error || (!u->begun && (!p.is_head || p.status == 101 ||
				      (p.chunked && u->is_old)))) {
		end(u, event->source, 502);
		return;
	}
	if (!u->begun && p.status < 200) {
		parser_init(&u->parser, HTTP_RESPONSE);
		return;
	}
	if (u->begun) {
		/* What follows the end is not the client's. */
		data.iov_len = p.ended ? p.used : data.iov_len;
		err = muxq_send(server.q, u->client, &data, 1, MUXQ_MORE, 0);
	} else {
		p.ended |= u->head_only || p.status == 204 || p.status == 304;
		u->keep_alive &= !server.stopping &&
				 (p.ended ||
				  !llhttp_message_needs_eof(&u->parser.llhttp));
		u->begun = true;
		err = pass_response(u, &p) ?:
			      muxq_reframe(server.q, event->source, UINT64_MAX,
					   NULL, MUXQ_MORE);
	}
	if (err || p.ended)
		end(u, event->source, err ? 502 : 0);
}

static void upstream_handle(struct handler *self,
			    const struct muxq_event *event)
{
	struct upstream *u = (struct upstream *)self;

	if (event->events == MUXQ_CLOSED) {
		close(u->fd);
		upstream_let_go(u);
		return;
	}
	if (!u->ended && event->events != MUXQ_END) {
		take_input(u, event);
	} else if (!u->ended && u->begun && event->error == -ENODATA) {
		/* The client sees the same close, and whether it came too soon. */
		u->keep_alive = false;
		end(u, event->source, 0);
	} else if (!u->ended) {
		end(u, event->source, event->error == -ETIMEDOUT ? 504 : 502);
	}
	muxq_finish(server.q, event, MUXQ_MORE);
}

void upstream_let_go(struct upstream *u)
{
	if (--u->users)
		return;
	muxq_resume(server.q, u->client);
	free(u);
}

struct upstream *upstream_open(muxq_source client, int fd,
			       const struct parsed *request,
			       muxq_source *source)
{
	const struct addrinfo *to = server.upstream;
	struct muxq_attach_opts opts = server.heads;
	struct upstream *u = malloc(sizeof(*u));

	/* A response may be a slow stream. The idle timeout ends one that stops. */
	opts.message_timeout_ns = MUXQ_NO_TIMEOUT;
	if (!u)
		return NULL;
	*u = (struct upstream){
		.handler = { upstream_handle },
		.client = client,
		.fd = socket(to->ai_family,
			     SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
		.users = 2,
		.head_only = request->method == HTTP_HEAD,
		.keep_alive = request->keep_alive,
		.is_old = request->is_old,
	};
	parser_init(&u->parser, HTTP_RESPONSE);
	setsockopt(u->fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	if ((connect(u->fd, to->ai_addr, to->ai_addrlen) &&
	     errno != EINPROGRESS) ||
	    muxq_attach(server.q, u->fd, &opts, (uintptr_t)u, source)) {
		close(u->fd);
		free(u);
		return NULL;
	}
	/* If this fails, the upstream says nothing, and its deadline ends it. */
	pass_request(*source, fd, request);
	return u;
}
