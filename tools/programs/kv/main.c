// SPDX-License-Identifier: MIT
/* muxq-kv: a key-value server that speaks RESP, over TCP and RDMA at once. */
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <muxq_engine.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../args.h"
#include "backlog.h"
#include "server.h"
#include "store.h"

static const char usage[] =
	"Usage: muxq-kv [OPTION]...\n"
	"  --port N       default 6379; 0 picks a free one\n"
	"  --workers N    default: one for each CPU\n"
	"  --bind HOST    where to listen on TCP; default 127.0.0.1\n"
	"  --rdma HOST    also listen on RDMA, at this address and the same port\n"
	"  --io HOW       on TCP, sockets (the default) or engine\n"
	"  --engines N    with --io engine, threads to donate; default 0\n"
	"  --max-unsent N MiB of replies that may wait for all clients; default 512\n"
	"MUXQ_BACKEND (kernel, epoll) and MUXQ_POLICY (auto, always) apply.\n";

struct config {
	int port, workers, engines, max_unsent;
	bool engine;
	const char *bind, *rdma;
};

static struct muxq *queue;

static void parse_options(int argc, char **argv, struct config *config)
{
	static const struct option options[] = {
		{ "port", required_argument, NULL, 'p' },
		{ "workers", required_argument, NULL, 'w' },
		{ "bind", required_argument, NULL, 'b' },
		{ "rdma", required_argument, NULL, 'r' },
		{ "io", required_argument, NULL, 'i' },
		{ "engines", required_argument, NULL, 'e' },
		{ "max-unsent", required_argument, NULL, 'm' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		switch (option) {
		case 'p':
			config->port = arg_number("--port", optarg, 0, 65535);
			break;
		case 'w':
			config->workers =
				arg_number("--workers", optarg, 1, 4096);
			break;
		case 'b':
			config->bind = optarg;
			break;
		case 'r':
			config->rdma = optarg;
			break;
		case 'i':
			config->engine = !strcmp(optarg, "engine");
			if (!config->engine && strcmp(optarg, "sockets"))
				errx(2, "--io takes sockets or engine");
			break;
		case 'e':
			config->engines =
				arg_number("--engines", optarg, 0, 64);
			break;
		case 'm':
			config->max_unsent =
				arg_number("--max-unsent", optarg, 1, 1 << 24);
			break;
		default:
			fputs(usage, option == 'h' ? stdout : stderr);
			exit(option == 'h' ? 0 : 2);
		}
	}
	if (optind < argc)
		errx(2, "unexpected argument: see --help");
	if (config->engines && !config->engine)
		errx(2, "--engines needs --io engine");
}

static unsigned int handle(struct muxq *q, const struct muxq_event *event,
			   void *arg)
{
	struct handler *handler = (void *)(uintptr_t)event->token;

	/* A refusal has no token. Its source has failed, and will say so. */
	return handler ? handler->handle(q, handler, event) : 0;
}

static void gone(uint64_t token, void *arg)
{
	struct handler *handler = (void *)(uintptr_t)token;

	handler->free(handler);
}

static void stop(int number)
{
	muxq_stop(queue);
}

static void start_engine(const struct config *config)
{
	struct muxq_engine_opts opts = { sizeof(opts),
					 .threads = config->engines };

	errno = -muxq_engine_start(queue, &opts);
	if (errno)
		err(1, "cannot start the engine%s",
		    errno == EDQUOT ? " (see max_user_memory of the module)" :
				      "");
}

static void start_listening(struct config *config)
{
	struct addrinfo *address = arg_address(config->bind, config->port);
	bool kernel = muxq_backend(queue) == MUXQ_BACKEND_KERNEL;

	config->port =
		tcp_listen(queue, address,
			   config->engine ? engine_client_add : tcp_client_add);
	freeaddrinfo(address);
	if (config->rdma) {
		address = arg_address(config->rdma, config->port);
		verbs_listen(queue, address);
		freeaddrinfo(address);
	}
	printf("muxq-kv: listening on port %d, TCP%s, %s backend\n",
	       config->port, config->rdma ? " and RDMA" : "",
	       kernel ? "kernel" : "epoll");
	fflush(stdout);
}

int main(int argc, char **argv)
{
	struct config config = { .port = KV_DEFAULT_PORT,
				 .max_unsent = 512,
				 .bind = "127.0.0.1" };
	struct muxq_run_opts run = { sizeof(run), handle, .gone = gone };

	parse_options(argc, argv, &config);
	raise_fd_limit();
	store_init();
	backlog_set_limit((size_t)config.max_unsent << 20);
	errno = -muxq_open(&queue, NULL);
	if (errno)
		err(1,
		    "cannot open a queue (check MUXQ_BACKEND, MUXQ_POLICY and /dev/muxq)");
	if (config.engine)
		start_engine(&config);
	signal(SIGINT, stop);
	signal(SIGTERM, stop);
	start_listening(&config);

	run.workers = config.workers;
	errno = -muxq_run(queue, &run);
	if (errno)
		err(1, "cannot run the workers");
	return 0;
}
