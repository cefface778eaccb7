#!/bin/bash
# SPDX-License-Identifier: MIT
#
# muxq-http with curl and wrk: files, and a proxy that adds TLS in front of them.
# shellcheck disable=SC2317
set -u
. selftests/lib/tap.sh
. selftests/lib/http.sh

# Fetches both files on one connection.
fetches() {
	local url=$1 connects
	shift

	connects=$(curl -sS --cacert "$work/cert" -w '%{num_connects}' "$@" \
		"$url/large" -o "$work/large" "$url/" -o "$work/index") &&
		[ "$connects" = 10 ] && cmp "$work"/{,www/}large && cmp "$work"/{index,www/index.html}
}

resumes() {
	head -c 70000 "$work/www/large" >"$work/large" &&
		curl -sS -C - "$1/large" -o "$work/large" && cmp "$work"/{,www/}large
}

takes_load() {
	wrk -t1 -c8 -d2s --timeout 30s "$1/" >"$work/wrk" &&
		grep -qE '^ +[1-9][0-9]* requests' "$work/wrk" && ! grep -E 'Non-2xx|errors' "$work/wrk"
}

binds_to_loopback() {
	ss -Hltn "sport = $port" | grep -q " 127.0.0.1:$port "
}

refuses() {
	local words=$1
	shift

	! build/bin/muxq-http "$@" 2>"$work/error" && grep -q -- "$words" "$work/error"
}

start --root "$work/www"
plain=127.0.0.1:$port
check "binds to loopback" binds_to_loopback
check "curl resumes a download" resumes "http://$plain"
check "wrk gets no error" takes_load "http://$plain"
start --root "$work/www" "${tls[@]}"
check "curl gets files over TLS 1.2" fetches "https://127.0.0.1:$port" --tls-max 1.2
check "curl gets files over TLS 1.3" fetches "https://127.0.0.1:$port" --tlsv1.3
start --proxy "$plain" "${tls[@]}"
check "curl gets them through a proxy" fetches "https://127.0.0.1:$port"
check "wrk gets no error through it" takes_load "https://127.0.0.1:$port"

check "needs a root or an upstream" refuses 'either --root'
check "names a missing root" refuses 'none: No such file' --root "$work/none"
check "names a bad upstream" refuses HOST:PORT --proxy localhost
check "names a bad certificate" refuses 'key is not a certificate' --root . --cert "$work/key" --key "$work/key"
finish
