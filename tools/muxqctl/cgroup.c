// SPDX-License-Identifier: MIT
/* The cgroup in which a job is frozen. A new one is below ours, so our limits hold. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "muxqctl.h"

#define PREFIX "muxq-job."

static const char *find_root(void)
{
	static const char *const roots[] = { "/sys/fs/cgroup",
					     "/sys/fs/cgroup/unified" };
	struct statfs fs;

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++)
		if (!statfs(roots[i], &fs) && fs.f_type == CGROUP2_SUPER_MAGIC)
			return roots[i];
	die("a gang needs cgroup v2, which is not mounted at %s", roots[0]);
}

static char *find_own(void)
{
	FILE *file = fopen("/proc/self/cgroup", "re");
	char *line = NULL;
	size_t size;

	while (file && getline(&line, &size, file) > 0) {
		if (strncmp(line, "0::", 3))
			continue;
		fclose(file);
		line[strcspn(line, "\n")] = '\0';
		return format_text("%s%s", find_root(), line + 3);
	}
	die("cannot find our cgroup in /proc/self/cgroup");
}

/* Left by launchers that were killed. One that still has a process stays. */
static void remove_stale(const char *parent)
{
	DIR *dir = opendir(parent);
	struct dirent *entry;
	uint64_t pid;

	while (dir && (entry = readdir(dir)))
		if (!strncmp(entry->d_name, PREFIX, strlen(PREFIX)) &&
		    parse_number(entry->d_name + strlen(PREFIX), INT_MAX,
				 &pid) &&
		    ((pid_t)pid == getpid() ||
		     (kill(pid, 0) && errno == ESRCH)))
			unlinkat(dirfd(dir), entry->d_name, AT_REMOVEDIR);
	if (dir)
		closedir(dir);
}

static int open_file(const struct cgroup *cgroup, const char *name, int flags)
{
	char *path = format_text("%s/%s", cgroup->path, name);
	int fd = open(path, flags | O_CLOEXEC);

	if (fd < 0)
		die("cannot open %s: %m", path);
	free(path);
	return fd;
}

static struct cgroup open_files(char *path)
{
	struct cgroup cgroup = { .path = path };

	cgroup.freeze = open_file(&cgroup, "cgroup.freeze", O_WRONLY);
	cgroup.stat = open_file(&cgroup, "cpu.stat", O_RDONLY);
	return cgroup;
}

struct cgroup cgroup_create(void)
{
	const char *parent = find_own();
	char *path = format_text("%s/" PREFIX "%d", parent, getpid());

	remove_stale(parent);
	if (mkdir(path, 0755))
		die("cannot make the cgroup %s: %m%s", path,
		    errno == EACCES ?
			    "; run in one that is yours, as under 'systemd-run --user --scope'" :
			    "");
	return open_files(path);
}

struct cgroup cgroup_open(const char *path)
{
	char *real = realpath(path, NULL);
	struct statfs fs;

	if (!real || statfs(real, &fs))
		die("cannot find the cgroup %s: %m", path);
	if (fs.f_type != CGROUP2_SUPER_MAGIC)
		die("%s is not a directory of cgroup v2", path);
	/* We could not watch it while it is frozen. */
	if (!strncmp(format_text("%s/", find_own()), format_text("%s/", real),
		     strlen(real) + 1))
		die("cannot freeze %s, because we are in it", path);
	return open_files(real);
}

void cgroup_enter(const struct cgroup *cgroup)
{
	int fd = open_file(cgroup, "cgroup.procs", O_WRONLY);

	if (write(fd, "0", 1) != 1)
		die("cannot enter the cgroup %s: %m", cgroup->path);
	close(fd);
}

int64_t cgroup_cpu_ns(const struct cgroup *cgroup)
{
	static const char key[] = "usage_usec ";
	char text[64] = "";

	if (pread(cgroup->stat, text, sizeof(text) - 1, 0) <= 0 ||
	    strncmp(text, key, strlen(key)))
		return -1;
	return strtoll(text + strlen(key), NULL, 10) * 1000;
}

/* Processes that outlast the job keep the cgroup, and run freely in it. */
void cgroup_remove(const struct cgroup *cgroup)
{
	rmdir(cgroup->path);
}
