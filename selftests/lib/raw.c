// SPDX-License-Identifier: MIT
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "helpers.h"
#include "raw.h"

struct muxq_setup raw_setup(void)
{
	return (struct muxq_setup){
		.version = MUXQ_ABI_VERSION,
		.flags = policy_is_always() ? MUXQ_SETUP_ALWAYS : 0,
		.ring_entries = 8,
		.max_sources = 1 << 16,
		.max_posts = 16,
	};
}

int raw_call(int fd, unsigned long request, const void *arg)
{
	int ret = ioctl(fd, request, arg);

	return ret < 0 ? -errno : ret;
}

struct raw raw_open(void)
{
	struct raw raw = { open("/dev/muxq", O_RDWR), raw_setup() };

	must(raw_call(raw.fd, MUXQ_IOC_SETUP, &raw.setup) == 0);
	raw.shared = mmap(NULL, raw.setup.map_size, PROT_READ | PROT_WRITE,
			  MAP_SHARED, raw.fd, 0);
	must(raw.shared != MAP_FAILED);
	raw.words = (void *)raw.shared + raw.setup.words_offset;
	must(raw_call(raw.fd, MUXQ_IOC_GROW, NULL) == getpagesize() / 8);
	return raw;
}

int raw_add(struct raw *raw, uint32_t index, int fd)
{
	struct muxq_ctl ctl = { RAW_HANDLE(index), .fd = fd, .events = POLLIN };

	raw->words[index] = RAW_HANDLE(0) | MUXQ_WORD_LIVE;
	return raw_call(raw->fd, MUXQ_IOC_ADD, &ctl);
}

struct muxq_entry *raw_claim(struct raw *raw, uint32_t number)
{
	const struct muxq_setup *setup = &raw->setup;
	struct muxq_entry *entries = (void *)raw->shared + setup->events_offset;
	struct muxq_ends *ends = &raw->shared->ends[number];

	if (ends->head == ends->tail)
		return NULL;
	if (!number)
		return &entries[ends->head++ % setup->ring_entries];
	entries += setup->ring_entries + (number - 1) * setup->lane_entries;
	return &entries[ends->head++ % setup->lane_entries];
}
