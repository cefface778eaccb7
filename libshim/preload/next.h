/* SPDX-License-Identifier: MIT */
/* The functions that this library hides: libc's, or the next preload's. */
#ifndef PRELOAD_NEXT_H
#define PRELOAD_NEXT_H

#pragma GCC visibility push(hidden)

struct next {
	void *function;
	const char *name;
	const char *version;
} __attribute__((aligned(32)));

/*
 * Defines what NEXT(@symbol) needs. The linker gathers these, so that they are
 * all found at start-up: dlsym() is not safe in a signal handler. Before glibc
 * 2.36 it finds the oldest version, so give @abi for a function that changed.
 */
#define HIDES_VERSION(symbol, abi)                              \
	static struct next next_##symbol                        \
		__attribute__((used, section("muxq_next"))) = { \
			.name = #symbol,                        \
			.version = abi,                         \
		}
#define HIDES(symbol) HIDES_VERSION(symbol, NULL)

/* The constructor of another library may call us before ours has run. */
#define NEXT(symbol) \
	((typeof(&symbol))(next_##symbol.function ?: next_find(&next_##symbol)))

void *next_find(struct next *next);

#pragma GCC visibility pop

#endif /* PRELOAD_NEXT_H */
