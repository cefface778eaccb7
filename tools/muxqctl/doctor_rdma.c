// SPDX-License-Identifier: MIT
/* Why muxq_rdma.ko will not load, or will give no adapter. */
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "doctor_checks.h"
#include "doctor_report.h"

#define FILE_OF(module) "\"$(modinfo -F filename " module ")\""
/* The installed one, or else what make has left here. */
#define OURS "\"$(modinfo -F filename muxq_rdma || echo muxq_rdma.ko)\""

/* A module that muxq_rdma.ko links with. */
struct provider {
	const char *name, *find, *exports;
};

#define PROVIDER(name)                                                \
	{                                                             \
		name, SBIN "modinfo -F filename " name,               \
			SBIN "modprobe --show-exports " FILE_OF(name) \
	}

static const struct provider providers[] = { PROVIDER("ib_core"),
					     PROVIDER("rdma_cm") };

struct symbol {
	unsigned long version;
	char name[128];
};

static bool next_symbol(FILE *list, struct symbol *symbol)
{
	return list &&
	       fscanf(list, "%lx %127s", &symbol->version, symbol->name) == 2;
}

/* Finds a symbol that is needed in another version than the provider has. */
static bool find_mismatch(const struct provider *provider,
			  const struct symbol *needs, size_t count,
			  struct symbol *symbol)
{
	FILE *list = popen(provider->exports, "re");
	bool found = false;

	while (!found && next_symbol(list, symbol))
		for (size_t i = 0; i < count; i++)
			found |= needs[i].version != symbol->version &&
				 !strcmp(needs[i].name, symbol->name);
	if (list)
		pclose(list);
	return found;
}

static void explain_mismatch(const struct provider *provider,
			     const char *symbol)
{
	char *path = output_of(provider->find);

	report("rdma", PROBLEM,
	       "muxq_rdma cannot load: it disagrees with %s about the version of %s",
	       provider->name, symbol);
	detail("Cause: It was built for another %s than %s.", provider->name,
	       path ?: "this one");
	detail("       Installing, upgrading or removing NVIDIA's OFED or DOCA replaces that module.");
	detail("Fix: Build muxq again, with 'dkms build --force' and 'dkms install --force', or with 'make'.");
	detail("     It finds their tree under /usr/src/ofa_kernel. Set OFED_DIR if that is elsewhere.");
	free(path);
}

static void check_versions(void)
{
	FILE *list = popen(SBIN "modprobe --dump-modversions " OURS, "re");
	static struct symbol needs[512];
	struct symbol symbol;
	size_t count = 0;

	while (count < ARRAY_SIZE(needs) && next_symbol(list, &needs[count]))
		count++;
	if (list)
		pclose(list);
	for (size_t i = 0; count && i < ARRAY_SIZE(providers); i++) {
		if (find_mismatch(&providers[i], needs, count, &symbol)) {
			explain_mismatch(&providers[i], symbol.name);
			return;
		}
	}
}

static bool can_open_any(const char *pattern)
{
	glob_t nodes = {};
	int fd = -1;

	if (!glob(pattern, 0, NULL, &nodes))
		for (size_t i = 0; fd < 0 && i < nodes.gl_pathc; i++)
			fd = open(nodes.gl_pathv[i], O_RDWR | O_CLOEXEC);
	globfree(&nodes);
	return fd >= 0 && !close(fd);
}

static void check_nodes(void)
{
	static const char *const nodes[][2] = {
		{ "/dev/muxq_rdma", "muxq_rdma" },
		{ "/dev/infiniband/rdma_cm", "rdma_ucm" },
		{ "/dev/infiniband/uverbs*", "ib_uverbs" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(nodes); i++) {
		if (can_open_any(nodes[i][0]))
			continue;
		report("rdma", NOTE,
		       "You cannot open %s, so you can make no RDMA connection",
		       nodes[i][0]);
		detail("Fix: Load %s, and open the node to this user, its container and its device cgroup.",
		       nodes[i][1]);
		return;
	}
	report("rdma", FINE,
	       "muxq_rdma is loaded, and an adapter is open to you");
}

void check_rdma(void)
{
	if (access("/sys/module/muxq_rdma", F_OK))
		check_versions();
	else
		check_nodes();
}
