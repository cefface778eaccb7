// SPDX-License-Identifier: MIT
/* The parts of a response that do not depend on what was asked for. */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "server.h"

struct server server = { .heads = { FRAMING("\r\n\r\n") } };

static const char *reason_of(int status)
{
	switch (status) {
	case 200:
		return "OK";
	case 206:
		return "Partial Content";
	case 301:
		return "Moved Permanently";
	case 304:
		return "Not Modified";
	case 400:
		return "Bad Request";
	case 403:
		return "Forbidden";
	case 404:
		return "Not Found";
	case 405:
		return "Method Not Allowed";
	case 408:
		return "Request Timeout";
	case 414:
		return "URI Too Long";
	case 416:
		return "Range Not Satisfiable";
	case 417:
		return "Expectation Failed";
	case 431:
		return "Request Header Fields Too Large";
	case 501:
		return "Not Implemented";
	case 502:
		return "Bad Gateway";
	case 503:
		return "Service Unavailable";
	case 504:
		return "Gateway Timeout";
	case 505:
		return "HTTP Version Not Supported";
	default:
		return "Internal Server Error";
	}
}

void format_date(char to[static 32], time_t time)
{
	struct tm parts;

	if (!gmtime_r(&time, &parts) ||
	    !strftime(to, 32, "%a, %d %b %Y %T GMT", &parts))
		*to = '\0';
}

char *status_begin(char *to, int status)
{
	char date[32];

	format_date(date, time(NULL));
	return to + sprintf(to, "HTTP/1.1 %d %s\r\nDate: %s\r\n", status,
			    reason_of(status), date);
}

const char *status_end(bool keep_alive, bool is_old)
{
	if (!keep_alive)
		return "Connection: close\r\n\r\n";
	return is_old ? "Connection: keep-alive\r\n\r\n" : "\r\n";
}

struct iovec status_page(char to[static 1024], int status, const char *fields,
			 const struct parsed *request)
{
	const char *reason = reason_of(status);
	char *end = status_begin(to, status);

	end += sprintf(
		end,
		"Content-Type: text/plain\r\nContent-Length: %zu\r\n%.700s%s",
		strlen(reason) + 1, fields,
		status_end(request && request->keep_alive,
			   request && request->is_old));
	if (!request || request->method != HTTP_HEAD)
		end += sprintf(end, "%s\n", reason);
	return (struct iovec){ to, end - to };
}

void refuse(muxq_source client, int status)
{
	char text[1024];
	struct iovec page = status_page(text, status, "", NULL);

	muxq_send(server.q, client, &page, 1, MUXQ_MORE, 0);
	muxq_shutdown(server.q, client);
}
