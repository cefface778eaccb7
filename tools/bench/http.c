// SPDX-License-Identifier: MIT
/* http: a file over keep-alive, from muxq-http and from nginx. Run it at the top. */
#include <err.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"
#include "clients.h"

#define PORT 18080
#define RUN_NS (SECOND / 2)

static const struct {
	const char *path;
	size_t length;
} files[] = { { "/small", 1 << 10 }, { "/large", 1 << 20 } };

/* Each has one worker. nginx is tried with each way of sending that it has. */
static const struct server {
	const char *name, *backend, *settings;
} servers[] = {
	{ "muxq-http", .backend = "kernel" },
	{ "muxq-http on epoll", .backend = "epoll" },
	{ "nginx", .settings = "sendfile off;" },
	{ "nginx, sendfile", .settings = "sendfile on;" },
	{ "nginx, and nopush", .settings = "sendfile on; tcp_nopush on;" },
};

static const char nginx_conf[] =
	"daemon off; master_process off; error_log stderr; pid nginx.pid;\n"
	"events {}\n"
	"http {\n"
	"	access_log off; open_file_cache max=100; keepalive_requests 1000000000;\n"
	"	client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;\n"
	"	uwsgi_temp_path .; scgi_temp_path .; %s\n"
	"	server { listen 127.0.0.1:%d; root .; }\n"
	"}\n";

static const char *root;

static FILE *create(const char *path)
{
	char name[64];
	FILE *file;

	sprintf(name, "%s%s", root, path);
	file = fopen(name, "we");
	must(file);
	return file;
}

static void __attribute__((noreturn)) become(const struct server *server)
{
	char port[8];
	FILE *file;

	must(freopen("/dev/null", "w", stdout));
	if (server->backend) {
		sprintf(port, "%d", PORT);
		setenv("MUXQ_BACKEND", server->backend, 1);
		execl("build/bin/muxq-http", "muxq-http", "--workers", "1",
		      "--port", port, "--root", root, NULL);
	} else {
		file = create("/nginx.conf");
		fprintf(file, nginx_conf, server->settings, PORT);
		must(!fclose(file));
		execl("build/servers/usr/sbin/nginx", "nginx", "-e", "stderr",
		      "-p", root, "-c", "nginx.conf", NULL);
	}
	err(1, "%s", server->name);
}

static pid_t start(const struct server *server)
{
	struct sockaddr_in address = loopback(PORT);
	pid_t pid = fork();
	bool refused;

	must(pid >= 0);
	if (!pid)
		become(server);
	do {
		int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

		sleep_until(now_ns() + 100 * MS);
		if (waitpid(pid, NULL, WNOHANG))
			errx(1, "%s has ended", server->name);
		refused = connect(fd, (void *)&address, sizeof(address));
		close(fd);
	} while (refused);
	return pid;
}

/* For a request: the server's time, and then that with the client's. */
static void measure(pid_t pid, struct http_clients *clients, double figures[2])
{
	int64_t server, client;
	long requests;

	settle();
	http_run(clients, &(struct http_load){ .ns = RUN_NS / 4 });
	server = server_ns(pid);
	client = process_ns(getpid());
	requests =
		http_run(clients, &(struct http_load){ .ns = RUN_NS }).requests;
	server = server_ns(pid) - server;
	client = process_ns(getpid()) - client;
	figures[0] = (double)server / requests;
	figures[1] = (double)(server + client) / requests;
}

void bench_http(void)
{
	double figures[ARRAY_SIZE(servers)][2 * ARRAY_SIZE(files)];
	double best[ARRAY_SIZE(files)] = { INFINITY, INFINITY };
	char *content = zalloc(files[1].length, 1), text[64];

	root = mkdtemp(strdup("/tmp/muxq-bench-XXXXXX"));
	must(root);
	for (size_t i = 0; i < files[1].length; i++)
		content[i] = random();
	for (size_t f = 0; f < ARRAY_SIZE(files); f++) {
		FILE *file = create(files[f].path);

		must(fwrite(content, files[f].length, 1, file) &&
		     !fclose(file));
	}

	for (size_t s = 0; s < ARRAY_SIZE(servers); s++) {
		pid_t pid = start(&servers[s]);

		progress("%s", servers[s].name);
		for (size_t f = 0; f < ARRAY_SIZE(files); f++) {
			struct http_clients *clients = http_connect(
				PORT, files[f].path, content, files[f].length);

			measure(pid, clients, &figures[s][2 * f]);
			http_close(clients);
			if (servers[s].settings)
				best[f] = fmin(best[f], figures[s][2 * f]);
		}
		must(!kill(pid, SIGTERM) && waitpid(pid, NULL, 0) == pid);
	}
	sprintf(text, "rm -r %s", root);
	must(!system(text));

	table(COLUMNS("1 KiB", "with client", "1 MiB", "with its client"),
	      "The server's %s for a request", clock_unit());
	for (size_t s = 0; s < ARRAY_SIZE(servers); s++)
		row(servers[s].name, figures[s]);
	result("cpu_vs_nginx", figures[0][0] / best[0]);
	result("large_file_vs_nginx", figures[0][2] / best[1]);
}
