// SPDX-License-Identifier: MIT
/* muxq-http: options, the listener and the signals. */
#include <err.h>
#include <fcntl.h>
#include <getopt.h>
#include <muxq_openssl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "../args.h"
#include "server.h"

#define SECOND 1000000000LL

static const char usage[] =
	"Usage: muxq-http [OPTION]... --root DIR | --proxy HOST:PORT\n"
	"  --root DIR          serve the files under DIR\n"
	"  --proxy HOST:PORT   pass each request on\n"
	"  --port N            default 8080; 0 picks a free one\n"
	"  --bind ADDRESS      default 127.0.0.1\n"
	"  --cert FILE --key FILE   speak TLS, with this chain and key in PEM\n"
	"  --timeout SECONDS   for a peer that stops, and for a stop; default 60\n"
	"  --workers N         default: one for each CPU\n"
	"SIGTERM or SIGINT lets the requests in progress end. A second one does not.\n";

static struct {
	const char *root, *bind, *cert, *key;
	int port, timeout, workers;
} config = { .bind = "127.0.0.1", .port = 8080, .timeout = 60 };

static muxq_source listener;
static int listener_fd, signal_fd;

static struct addrinfo *upstream_address(const char *text)
{
	const char *colon = strrchr(text, ':');
	struct addrinfo *address;
	bool bracketed;
	char *host;

	if (!colon || colon == text)
		errx(2, "--proxy takes HOST:PORT");
	bracketed = *text == '[' && colon[-1] == ']';
	host = strndup(text + bracketed, colon - text - 2 * bracketed);
	address = arg_address(host, arg_number("the port of --proxy", colon + 1,
					       1, 65535));
	free(host);
	return address;
}

static void parse_options(int argc, char **argv)
{
	static const struct option options[] = {
		{ "root", required_argument, NULL, 'r' },
		{ "proxy", required_argument, NULL, 'x' },
		{ "port", required_argument, NULL, 'p' },
		{ "bind", required_argument, NULL, 'b' },
		{ "cert", required_argument, NULL, 'c' },
		{ "key", required_argument, NULL, 'k' },
		{ "timeout", required_argument, NULL, 't' },
		{ "workers", required_argument, NULL, 'w' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		switch (option) {
		case 'r':
			config.root = optarg;
			break;
		case 'x':
			server.upstream_name = optarg;
			break;
		case 'p':
			config.port = arg_number("--port", optarg, 0, 65535);
			break;
		case 'b':
			config.bind = optarg;
			break;
		case 'c':
			config.cert = optarg;
			break;
		case 'k':
			config.key = optarg;
			break;
		case 't':
			config.timeout =
				arg_number("--timeout", optarg, 1, 86400);
			break;
		case 'w':
			config.workers =
				arg_number("--workers", optarg, 1, 4096);
			break;
		default:
			fputs(usage, option == 'h' ? stdout : stderr);
			exit(option == 'h' ? 0 : 2);
		}
	}
	if (optind < argc || !config.root == !server.upstream_name)
		errx(2,
		     "give either --root DIR or --proxy HOST:PORT; see --help");
	if (!config.cert != !config.key)
		errx(2, "--cert and --key go together");
}

static void tls_failed(const char *file, const char *what)
{
	if (access(file, R_OK))
		err(1, "%s", file);
	errx(1, "%s is not %s (%s)", file, what,
	     ERR_reason_error_string(ERR_peek_error()) ?: "unknown error");
}

static SSL_CTX *tls_context(void)
{
	SSL_CTX *context = SSL_CTX_new(TLS_server_method());

	if (!context || !SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION))
		errx(1, "cannot set up TLS");
	if (!SSL_CTX_use_certificate_chain_file(context, config.cert))
		tls_failed(config.cert, "a certificate in PEM");
	if (!SSL_CTX_use_PrivateKey_file(context, config.key,
					 SSL_FILETYPE_PEM) ||
	    !SSL_CTX_check_private_key(context))
		tls_failed(config.key, "that certificate's key in PEM");
	return context;
}

static void on_listener(struct handler *self, const struct muxq_event *event)
{
	if (event->events == MUXQ_CONNECTED)
		client_open(event);
	else if (event->error)
		errx(1, "cannot accept: %s", strerror(-event->error));
	else
		muxq_stop(server.q);
}

/* For the signals, and for the timer that ends a stop which takes too long. */
static void on_signal(struct handler *self, const struct muxq_event *event)
{
	struct signalfd_siginfo info;

	while (read(signal_fd, &info, sizeof(info)) > 0 || event->value) {
		if (atomic_exchange(&server.stopping, true)) {
			muxq_stop(server.q);
			return;
		}
		muxq_drain(server.q, listener);
		shutdown(listener_fd, SHUT_RD);
		muxq_timer_add(server.q, config.timeout * SECOND, 0,
			       (uintptr_t)self, NULL);
	}
}

static unsigned int handle(struct muxq *q, const struct muxq_event *event,
			   void *arg)
{
	struct handler *handler = (void *)(uintptr_t)event->token;

	/* A refusal has no token: a send has met a source that had just closed. */
	if (handler)
		handler->handle(handler, event);
	return 0;
}

static int start_listening(void)
{
	static struct handler handler = { on_listener };
	struct addrinfo *address = arg_address(config.bind, config.port);
	struct muxq_attach_opts opts = server.heads;

	server.tls = config.cert;
	if (server.tls) {
		opts.tls = &muxq_openssl_server;
		opts.tls_arg = tls_context();
	}
	listener_fd = listen_tcp(address, 0, &config.port);
	if (listener_fd < 0)
		err(1, "cannot listen on %s, port %d", config.bind,
		    config.port);
	freeaddrinfo(address);
	return muxq_attach(server.q, listener_fd, &opts, (uintptr_t)&handler,
			   &listener);
}

static int watch_signals(void)
{
	static struct handler handler = { on_signal };
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
	return muxq_add(server.q, signal_fd, POLLIN, (uintptr_t)&handler, NULL);
}

int main(int argc, char **argv)
{
	struct muxq_run_opts run = { .size = sizeof(run), .handle = handle };

	parse_options(argc, argv);
	raise_fd_limit();
	if (config.root) {
		server.root =
			open(config.root, O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (server.root < 0)
			err(1, "%s", config.root);
	} else {
		server.upstream = upstream_address(server.upstream_name);
	}
	server.heads.idle_timeout_ns = config.timeout * SECOND;
	server.heads.message_timeout_ns = config.timeout * SECOND;
	server.heads.send_timeout_ns = config.timeout * SECOND;

	errno = -(muxq_open(&server.q, NULL) ?:
					       muxq_engine_start(server.q, NULL));
	if (!errno)
		errno = -(watch_signals() ?: start_listening());
	if (errno)
		err(1, "cannot start");
	printf("muxq-http: listening on port %d, %s backend\n", config.port,
	       muxq_backend(server.q) == MUXQ_BACKEND_KERNEL ? "kernel" :
							       "epoll");
	fflush(stdout);

	run.workers = config.workers;
	errno = -muxq_run(server.q, &run);
	if (errno)
		err(1, "cannot run the workers");
	return 0;
}
