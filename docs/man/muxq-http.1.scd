muxq-http(1)

# NAME

muxq-http - an HTTP/1.1 file server and proxy

# SYNOPSIS

*muxq-http* [_OPTION_]... *--root* _DIR_

*muxq-http* [_OPTION_]... *--proxy* _HOST_:_PORT_

# DESCRIPTION

*muxq-http* is an example server for the engine of *muxq*(7). It supports keep-alive, pipelining,
"Expect: 100-continue", and bodies of any length, chunked or not. It has no HTTP/2, upgrades,
compression, authentication or access log. It raises its limit on file descriptors to the hard
limit, and has no other limit on connections.

SIGINT or SIGTERM closes idle connections, and gives requests in progress up to the timeout to
complete. A second signal stops the server at once.

## Serving files

The server answers GET and HEAD, and supports one byte range, If-Range, If-None-Match and
If-Modified-Since. Dates must match exactly. For a directory it serves index.html, and never a
listing. Neither ".." nor a symbolic link can lead out of _DIR_, and absolute links are not
followed. Every other readable file is served, including hidden ones. Each worker caches files of up
to 16 KiB for one kernel tick, so a change can take up to 10 ms to show.

## The proxy

The proxy opens a new, unencrypted TCP connection for each request, to the first address that _HOST_
had at startup. Bodies flow at the pace of the slower side. It drops hop-by-hop fields, and replaces
X-Forwarded-For and X-Forwarded-Proto. It answers 502 if the upstream server fails, and 504 if that
server is silent for the timeout. If the response has already begun, it resets the client's
connection instead.

## Requests that are refused

- 400: a bare CR or LF, a folded line, or an HTTP/1.1 request without exactly one Host.
- 408: a request head that is still incomplete after the timeout.
- 414: a file's path of over 4,084 bytes.
- 431: a request head of over 32 KiB or 128 fields.
- 501: CONNECT.

# OPTIONS

*--root* _DIR_
	Serve the files under _DIR_.

*--proxy* _HOST_:_PORT_
	Forward each request to this server. Put an IPv6 address in brackets.

*--port* _N_
	The default is 8080. With 0, a free port is chosen and named in the first line of output.

*--bind* _ADDRESS_
	The address to listen on. The default is 127.0.0.1.

*--cert* _FILE_ *--key* _FILE_
	Use TLS 1.2 and 1.3, with this certificate chain and key in PEM format.

*--timeout* _SECONDS_
	How long to wait for a peer that is idle, stalls in a request or does not read, and for a
	graceful stop. From 1 to 86,400, and by default 60.

*--workers* _N_
	From 1 to 4,096, and by default one for each CPU.

*--help*
	Print the options.

# EXIT STATUS

0 after a stop, 2 for a mistake in the options, and 1 for any other failure.

# SEE ALSO

*muxq-echo*(1), *muxq-kv*(1), *muxq_openssl*(3), *muxq*(7)
