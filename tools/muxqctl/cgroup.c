// SPDX-License-Identifier: MIT
/* The cgroup of a job. A new one is below ours, so our limits hold. */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "args.h"
#include "cgroup.h"
#include "module.h"

static char *made;

static const char *find_root(void)
{
	static const char *const roots[] = { CGROUPS, CGROUPS "/unified" };
	struct statfs fs;

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++)
		if (!statfs(roots[i], &fs) && fs.f_type == CGROUP2_SUPER_MAGIC)
			return roots[i];
	die("this needs cgroup v2, which is not mounted at " CGROUPS);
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

/* It stays if it has a process, and then the module removes it later. */
void cgroup_remove(void)
{
	rmdir(made);
}

const char *cgroup_create(void)
{
	made = format_text("%s/muxq-job.%d", find_own(), getpid());
	/* Unloading the module may have left one. */
	cgroup_remove();
	if (mkdir(made, 0755))
		die("cannot make the cgroup %s: %m%s", made,
		    errno == EACCES || errno == EROFS ?
			    "; run in one that is yours, as under 'systemd-run --user --scope' or Delegate=yes" :
			    "");
	atexit(cgroup_remove);
	return made;
}

void cgroup_enter(void)
{
	int fd = open(format_text("%s/cgroup.procs", made),
		      O_WRONLY | O_CLOEXEC);

	if (fd < 0 || write(fd, "0", 1) != 1)
		die("cannot enter the cgroup %s: %m", made);
	close(fd);
}

static int cgroup_open(const char *path)
{
	int dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs fs;

	if (dir < 0 || fstatfs(dir, &fs))
		die("cannot open the cgroup %s: %m", path);
	if (fs.f_type != CGROUP2_SUPER_MAGIC)
		die("%s is not a directory of cgroup v2", path);
	if (faccessat(dir, "cgroup.freeze", F_OK, 0))
		die("%s is the whole machine: name a cgroup below it", path);
	return dir;
}

int cgroup_follow(const char *path, const char *group, const char *gang,
		  unsigned int flags)
{
	struct muxq_follow args = { .cgroup = cgroup_open(path),
				    .flags = flags };
	int device = open_device(), err;

	memcpy(args.group, group, strlen(group));
	memcpy(args.gang, gang, strlen(gang));
	err = ioctl(device, MUXQ_IOC_FOLLOW, &args) ? errno : 0;
	close(device);
	close(args.cgroup);
	return err;
}

void cgroup_refused(const char *path, const char *kind, const char *name,
		    int err)
{
	uint64_t owner;

	if (err == ENOENT)
		die("there is no %s '%s'", kind, name);
	if (err == EPERM &&
	    read_number(&owner, SYSFS "/%ss/%s/owner", kind, name))
		die("%s '%s' belongs to %s, and you are %s", kind, name,
		    user_name(owner), user_name(geteuid()));
	if (err == EACCES)
		die("you may not write %s/cgroup.freeze", path);
	if (err == EEXIST)
		die("%s is followed already, or a cgroup above or below it is",
		    path);
	die("cannot put %s in %s '%s': %s", path, kind, name, strerror(err));
}
