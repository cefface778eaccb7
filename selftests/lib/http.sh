# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034
# Files and a certificate for muxq-http, and a way to start it.

work=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null; rm -r "$work"' EXIT

# Starts muxq-http, and sets $port.
start() {
	local line

	mkfifo "$work/out"
	build/bin/muxq-http --port 0 --workers 3 "$@" >"$work/out" &
	read -r line <"$work/out"
	rm "$work/out"
	[[ $line =~ port\ ([0-9]+) ]] && port=${BASH_REMATCH[1]}
}

mkdir "$work/www"
echo hello >"$work/www/index.html"
head -c 1500000 /dev/urandom >"$work/www/large"
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
	-addext subjectAltName=IP:127.0.0.1 -keyout "$work/key" -out "$work/cert" 2>/dev/null
tls=(--cert "$work/cert" --key "$work/key")
