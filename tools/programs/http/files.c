// SPDX-License-Identifier: MIT
/* The files under the root: finding them, conditions and ranges. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "server.h"

/* Each worker keeps small files for one tick of the clock that stamps them. */
#define SMALL (16 << 10)
#define KEPT 16

struct file {
	struct timespec tick; /* in which it was read, if it is kept */
	int target_length;
	char target[256];

	int fd; /* or -1, if @content has it */
	uint64_t size;
	char tag[64], modified[32];
	char fields[256]; /* of each response */
	struct iovec whole_head;
	char head[512];
	char content[SMALL];
};

static const char *type_of(const char *path)
{
	static const char *const types[][2] = {
		{ ".html", "text/html; charset=utf-8" },
		{ ".txt", "text/plain; charset=utf-8" },
		{ ".css", "text/css" },
		{ ".js", "text/javascript" },
		{ ".mjs", "text/javascript" },
		{ ".json", "application/json" },
		{ ".pdf", "application/pdf" },
		{ ".wasm", "application/wasm" },
		{ ".svg", "image/svg+xml" },
		{ ".png", "image/png" },
		{ ".jpg", "image/jpeg" },
		{ ".jpeg", "image/jpeg" },
		{ ".gif", "image/gif" },
		{ ".webp", "image/webp" },
		{ ".mp4", "video/mp4" },
	};
	const char *suffix = strrchr(path, '.');

	for (size_t i = 0; suffix && i < sizeof(types) / sizeof(*types); i++)
		if (!strcasecmp(suffix, types[i][0]))
			return types[i][1];
	return "application/octet-stream";
}

/* The path of a target, still encoded: with no scheme, host or query. */
static struct text path_of(struct text target)
{
	const char *at = target.at, *end = at + target.length;
	const char *host = *at == '/' ? NULL :
					memmem(at, target.length, "://", 3);

	end = memchr(at, '?', end - at) ?: end;
	if (host && host < end)
		at = memchr(host + 3, '/', end - host - 3) ?: end;
	return at < end ? (struct text){ at, end - at } :
			  (struct text){ "/", 1 };
}

/* Makes a path that starts with "./". Returns 0 or a status. */
static int decode(struct text path, char to[static PATH_MAX])
{
	const char *end = path.at + path.length;

	if (*path.at != '/')
		return 400;
	if (path.length > PATH_MAX - (int)sizeof(".index.html"))
		return 414;
	*to++ = '.';
	for (const char *at = path.at; at < end; at++) {
		*to = *at;
		if (*at == '%') {
			if (end - at < 3 || !isxdigit((unsigned char)at[1]) ||
			    !isxdigit((unsigned char)at[2]))
				return 400;
			*to = strtol((char[]){ at[1], at[2], 0 }, NULL, 16);
			at += 2;
		}
		if (!*to++)
			return 400;
	}
	stpcpy(to, end[-1] == '/' ? "index.html" : "");
	return 0;
}

static int status_of(int error)
{
	switch (error) {
	case ENOENT:
	case ENOTDIR:
	case ENAMETOOLONG:
	case ELOOP:
	case EXDEV: /* it would have left the root */
		return 404;
	case EACCES:
	case EPERM:
	case ENXIO:
		return 403;
	default:
		return 503;
	}
}

/* Neither ".." nor a link can lead out of the root. Returns 0 or a status. */
static int file_open(struct file *file, struct text target)
{
	struct open_how how = {
		.flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
		.resolve = RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS,
	};
	char path[PATH_MAX], *end;
	int status = decode(target, path);
	struct stat st;

	if (status)
		return status;
	file->fd = syscall(SYS_openat2, server.root, path, &how, sizeof(how));
	if (file->fd < 0)
		return status_of(errno);
	if (fstat(file->fd, &st))
		st.st_mode = 0;
	if (!S_ISREG(st.st_mode)) {
		close(file->fd);
		return S_ISDIR(st.st_mode) &&
				       target.at[target.length - 1] != '/' ?
			       301 :
			       403;
	}

	file->size = st.st_size;
	if (st.st_size <= SMALL) {
		ssize_t count = read(file->fd, file->content, st.st_size);

		close(file->fd);
		if (count < 0)
			return 500;
		file->fd = -1;
		file->size = count;
	}
	sprintf(file->tag, "\"%jx.%lx-%" PRIx64 "\"", (intmax_t)st.st_mtime,
		st.st_mtim.tv_nsec, file->size);
	format_date(file->modified, st.st_mtime);
	sprintf(file->fields,
		"Content-Type: %s\r\nLast-Modified: %s\r\nETag: %s\r\nAccept-Ranges: bytes\r\n",
		type_of(path), file->modified, file->tag);
	end = status_begin(file->head, 200);
	end += sprintf(end, "%sContent-Length: %" PRIu64 "\r\n", file->fields,
		       file->size);
	file->whole_head = (struct iovec){ file->head, end - file->head };
	return 0;
}

static int file_find(struct text path, struct file **found)
{
	static __thread struct file kept[KEPT];
	unsigned int hash = 0;
	struct timespec tick;
	struct file *file;
	int status;

	for (int i = 0; i < path.length; i++)
		hash = hash * 31 + path.at[i];
	*found = file = &kept[hash % KEPT];
	clock_gettime(CLOCK_MONOTONIC_COARSE, &tick);
	if (!memcmp(&tick, &file->tick, sizeof(tick)) &&
	    path.length == file->target_length &&
	    !memcmp(path.at, file->target, path.length))
		return 0;

	file->target_length = 0;
	status = file_open(file, path);
	if (!status && file->fd < 0 &&
	    path.length <= (int)sizeof(file->target)) {
		file->tick = tick;
		file->target_length = path.length;
		memcpy(file->target, path.at, path.length);
	}
	return status;
}

static bool is_unchanged(const struct parsed *request, const struct file *file)
{
	struct text tags = field_of(request, "If-None-Match");

	if (tags.at)
		return text_is(tags, "*") ||
		       memmem(tags.at, tags.length, file->tag,
			      strlen(file->tag));
	return text_is(field_of(request, "If-Modified-Since"), file->modified);
}

/* Reads digits, and returns whether there were any. The line's CR ends them. */
static bool read_number(const char **at, uint64_t *number)
{
	if (!isdigit((unsigned char)**at))
		return false;
	*number = strtoull(*at, (char **)at, 10);
	return true;
}

/* Returns 206, 416, or 200 for anything but one range that is well formed. */
static int find_range(const struct parsed *request, const struct file *file,
		      struct muxq_file *range)
{
	struct text text = field_of(request, "Range"), condition;
	uint64_t first = 0, last = UINT64_MAX;
	bool has_first, has_last;
	const char *at;

	if (text.length < 6 || strncasecmp(text.at, "bytes=", 6))
		return 200;
	condition = field_of(request, "If-Range");
	if (condition.at && !text_is(condition, file->tag) &&
	    !text_is(condition, file->modified))
		return 200;
	at = text.at + 6;
	has_first = read_number(&at, &first);
	if (*at++ != '-')
		return 200;
	has_last = read_number(&at, &last);
	if (at != text.at + text.length || first > last ||
	    !(has_first || has_last))
		return 200;

	if (!has_first) {
		first = file->size - MIN(last, file->size);
		last = UINT64_MAX;
	}
	if (first >= file->size)
		return 416;
	range->offset = first;
	range->length = MIN(last, file->size - 1) - first + 1;
	return 206;
}

static void answer_status(const struct parsed *request, struct text path,
			  int status, uint64_t size, struct response *response)
{
	const char *name = memrchr(path.at, '/', path.length);
	char fields[700] = "";

	/* Relative, so that no target can make it name another host. */
	if (status == 301)
		sprintf(fields, "Location: .%.*s/\r\n",
			(int)MIN(path.at + path.length - name, 680), name);
	else if (status == 405)
		stpcpy(fields, "Allow: GET, HEAD\r\n");
	else if (status == 416)
		sprintf(fields, "Content-Range: bytes */%" PRIu64 "\r\n", size);
	response->parts[response->count++] =
		status_page(response->text, status, fields, request);
}

static struct iovec make_head(const struct file *file, int status,
			      struct response *response)
{
	const struct muxq_file *range = &response->file;
	char *end;

	if (status == 200)
		return file->whole_head;
	end = stpcpy(status_begin(response->text, status), file->fields);
	if (status == 206)
		end += sprintf(end,
			       "Content-Length: %" PRIu64
			       "\r\nContent-Range: bytes %" PRIu64 "-%" PRIu64
			       "/%" PRIu64 "\r\n",
			       range->length, range->offset,
			       range->offset + range->length - 1, file->size);
	return (struct iovec){ response->text, end - response->text };
}

void serve_file(const struct parsed *request, struct response *response)
{
	struct text path = path_of(request->target);
	struct muxq_file *range = &response->file;
	struct iovec *parts = response->parts;
	struct file *file;
	int status = 405;

	if (request->method == HTTP_GET || request->method == HTTP_HEAD)
		status = file_find(path, &file);
	if (status) {
		answer_status(request, path, status, 0, response);
		return;
	}

	*range = (struct muxq_file){ file->fd, 0, file->size };
	status = is_unchanged(request, file) ? 304 :
					       find_range(request, file, range);
	if (status == 416) {
		answer_status(request, path, status, file->size, response);
	} else {
		parts[0] = make_head(file, status, response);
		parts[1] =
			TEXT(status_end(request->keep_alive, request->is_old));
		response->count =
			status == 304 || request->method == HTTP_HEAD ? 2 : 3;
	}

	if (file->fd < 0) {
		parts[2] = (struct iovec){ file->content + range->offset,
					   range->length };
	} else if (response->count == 3) {
		parts[2] = (struct iovec){ range, sizeof(*range) };
		response->flags = MUXQ_FILE;
	} else {
		close(file->fd);
	}
}
