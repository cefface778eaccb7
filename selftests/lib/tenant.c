// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <sys/stat.h>

#include "service.h"
#include "tenant.h"

static const char *path_of(const char *tenant, const char *file)
{
	static char path[128];

	snprintf(path, sizeof(path), TENANTS "%s/%s", tenant, file);
	return path;
}

void tenant_make(const char *tenant)
{
	tenant_write(".", "cgroup.subtree_control", "+cpu +cpuset");
	must(!mkdir(path_of(tenant, ""), 0755));
}

void tenant_remove(const char *tenant)
{
	if (access(path_of(tenant, ""), F_OK))
		return;
	tenant_write(tenant, "cgroup.kill", "1");
	eventually(!rmdir(path_of(tenant, "")) || errno == ENOENT);
}

void tenants_end(void)
{
	tenant_write(".", "cgroup.subtree_control", "-cpu -cpuset");
}

int tenant_open(const char *tenant, const char *file, int flags)
{
	int fd = open(path_of(tenant, file), flags);

	must(fd >= 0);
	return fd;
}

void tenant_write(const char *tenant, const char *file, const char *text)
{
	write_file(path_of(tenant, file), "%s", text);
}

long tenant_figure(const char *tenant, const char *file, const char *key)
{
	return read_key(key, "%s", path_of(tenant, file));
}

int64_t tenant_usage(const char *tenant)
{
	return tenant_figure(tenant, "cpu.stat", "usage_usec ") * 1000;
}

pid_t tenant_fork(const char *tenant)
{
	pid_t child = fork();

	must(child >= 0);
	if (!child)
		tenant_write(tenant, "cgroup.procs", "0");
	return child;
}

pid_t tenant_spin(const char *tenant)
{
	pid_t child = tenant_fork(tenant);

	while (!child)
		;
	return child;
}
