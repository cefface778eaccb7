// SPDX-License-Identifier: MIT
/*
 * Finding the module's users in /proc. The kernel shows a process's mappings and
 * fds only to whoever may trace it, so no check of ours decides who sees what.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "args.h"
#include "module.h"
#include "process.h"

char *read_text(const char *format, ...)
{
	char *path, text[4096];
	ssize_t size;
	va_list args;
	int fd;

	va_start(args, format);
	path = vformat_text(format, args);
	va_end(args);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	free(path);
	if (fd < 0)
		return NULL;
	size = read(fd, text, sizeof(text));
	close(fd);
	if (size < 0)
		return NULL;
	return allocated(
		strndup(text, size - (size && text[size - 1] == '\n')));
}

int next_number(DIR *dir)
{
	struct dirent *entry;
	uint64_t number;

	while (dir && (entry = readdir(dir)))
		if (parse_number(entry->d_name, INT_MAX, &number))
			return number;
	return -1;
}

/* A path may be seen from outside a chroot, or outlast its file. */
static bool path_ends_with(const char *path, const char *end)
{
	const char *at = strstr(path, end);

	if (!at)
		return false;
	at += strlen(end);
	return !*at || !strcmp(at, " (deleted)");
}

static bool is_module_file(const char *path)
{
	return path_ends_with(path, DEVICE) ||
	       path_ends_with(path, DEVICE "_rdma") ||
	       path_ends_with(path, "anon_inode:[muxq_team]") ||
	       path_ends_with(path, "anon_inode:[muxq_rdma]");
}

/* Returns false if it has no memory that we may see. */
static bool count_mappings(struct process *process)
{
	char *path = format_text("%s/maps", process->dir), *line = NULL;
	FILE *maps = fopen(path, "re");
	unsigned long long offset;
	bool any = false;
	size_t size;

	while (maps && getline(&line, &size, maps) > 0) {
		any = true;
		line[strcspn(line, "\n")] = '\0';
		if (!is_module_file(line))
			continue;
		process->mappings++;
		if (path_ends_with(line, DEVICE) &&
		    sscanf(line, "%*s %*s %llx", &offset) == 1 && !offset)
			process->queues++;
	}
	if (maps)
		fclose(maps);
	free(line);
	free(path);
	return any;
}

/* A first thread that has ended shows no memory and no files, but the others do. */
static bool find_live_thread(struct process *process)
{
	char *path = format_text("/proc/%d/task", process->pid);
	DIR *threads = opendir(path);
	bool found = false;
	int tid;

	/* If two show nothing, it is most likely not ours to see. */
	for (int i = 0; i < 2 && !found && (tid = next_number(threads)) >= 0;
	     i++) {
		free(process->dir);
		process->dir = format_text("%s/%d", path, tid);
		found = count_mappings(process);
	}
	if (threads)
		closedir(threads);
	free(path);
	return found;
}

static void visit_process(pid_t pid,
			  void (*visit)(const struct process *process,
					void *arg),
			  void *arg)
{
	struct process process = { .pid = pid };
	struct stat owner;
	char *name = NULL;

	if (find_live_thread(&process) && !stat(process.dir, &owner))
		name = read_text("/proc/%d/comm", pid);
	if (name) {
		process.uid = owner.st_uid;
		process.name = printable(name);
		visit(&process, arg);
	}
	free(process.name);
	free(process.dir);
	free(name);
}

void each_process(pid_t pid,
		  void (*visit)(const struct process *process, void *arg),
		  void *arg)
{
	DIR *proc;

	if (pid) {
		visit_process(pid, visit, arg);
		return;
	}
	proc = opendir("/proc");
	while ((pid = next_number(proc)) >= 0)
		visit_process(pid, visit, arg);
	if (proc)
		closedir(proc);
}

void each_module_fd(const struct process *process,
		    bool (*visit)(int fd, void *arg), void *arg)
{
	char *path = format_text("%s/fd", process->dir);
	char name[sizeof("2147483647")], target[PATH_MAX];
	DIR *fds = opendir(path);
	ssize_t size;
	int fd;

	while ((fd = next_number(fds)) >= 0) {
		snprintf(name, sizeof(name), "%d", fd);
		size = readlinkat(dirfd(fds), name, target, sizeof(target) - 1);
		if (size < 0)
			continue;
		target[size] = '\0';
		if (is_module_file(target) && !visit(fd, arg))
			break;
	}
	if (fds)
		closedir(fds);
	free(path);
}
