#!/bin/bash
# SPDX-License-Identifier: MIT
#
# muxq-kv answers as Redis does, over TCP and RDMA, and Redis's tools work on it.
# shellcheck disable=SC2317
set -u
. selftests/lib/tap.sh
. tools/examples/kv.sh

redis_port=6390
work=$(mktemp -d)

# Prints each line of the request file as bytes into a file of its own.
split_requests() {
	local line n=100

	while IFS= read -r line; do
		[[ $line == '#'* ]] || printf '%bQUIT\r\n' "$line" >"$work/request$n"
		n=$((n + 1))
	done <selftests/examples/requests.txt
	head -c 70000 /dev/zero | tr '\0' a >"$work/request$n"
}

over_tcp() {
	local fd

	exec {fd}<>"/dev/tcp/127.0.0.1/$1"
	cat >&"$fd"
	cat <&"$fd"
	exec {fd}<&-
}

over_rdma() {
	build/bin/muxq-kv-client --pipe --port "$1" "$GUEST_ADDR"
}

# Sends every request by way of $1 to port $2.
transcript() {
	local request

	for request in "$work"/request*; do
		echo "${request##*/}"
		"$1" "$2" <"$request"
	done
}

# Debian's redis-tools has the server too, under another name.
ask_redis() {
	local pid

	ln -s "$(command -v redis-check-rdb)" "$work/redis-server"
	"$work/redis-server" --port $redis_port --bind 127.0.0.1 --save '' >/dev/null &
	pid=$!
	until redis-cli -p $redis_port ping >/dev/null 2>&1; do
		kill -0 "$pid" || return
		sleep 0.2
	done
	transcript over_tcp $redis_port >"$work/redis" && mv "$work/redis" /tmp/redis-replies
	kill "$pid"
	wait "$pid"
}

answers_as_redis() {
	kv_start --workers 3 --rdma "$GUEST_ADDR" "${@:2}" &&
		transcript "$1" "$kv_port" >"$work/kv" &&
		kv_stop && grep -q PONG "$work/kv" && diff -a /tmp/redis-replies "$work/kv"
}

serves_both_at_once() {
	local rdma

	build/bin/muxq-kv-client --port "$kv_port" --requests 200 "$GUEST_ADDR" >/dev/null &
	rdma=$!
	redis-benchmark -p "$kv_port" -c 20 -n 1000 -P 4 -q -t ping,set,get,incr >/dev/null 2>&1 &&
		wait "$rdma" && [ "$(redis-cli -p "$kv_port" get counter:__rand_int__)" -ge 1000 ]
}

large_values_over_rdma() {
	build/bin/muxq-kv-client --port "$kv_port" --clients 2 --requests 2 \
		--size 1000000 "$GUEST_ADDR" >/dev/null
}

keys_expire() {
	redis-cli -p "$kv_port" set brief 1 px 100 >/dev/null && sleep 0.2 &&
		[ "$(redis-cli -p "$kv_port" exists brief)" = 0 ]
}

open_fds() {
	local fds=("/proc/$kv_pid/fd"/*)

	echo ${#fds[@]}
}

await_fds() {
	local tries

	for ((tries = 0; tries < 150; tries++)); do
		[ "$(open_fds)" != "$1" ] || return 0
		sleep 0.1
	done
	return 1
}

# Each connection has one fd in the server, its completion channel.
killed_rdma_clients_are_freed() {
	local before pid

	before=$(open_fds)
	build/bin/muxq-kv-client --port "$kv_port" --requests 1000000 "$GUEST_ADDR" &
	pid=$!
	await_fds $((before + 4)) && sleep 0.3
	local connected=$?
	{ kill -9 "$pid" && wait "$pid"; } 2>/dev/null
	[ "$connected" = 0 ] && await_fds "$before"
}

refuses() {
	local status=$1 message=$2
	shift 2
	build/bin/muxq-kv "$@" 2>"$work/error"
	[ $? = "$status" ] && grep -q -e "$message" "$work/error"
}

split_requests
[ -e /tmp/redis-replies ] || ask_redis
check "answers as Redis over TCP" answers_as_redis over_tcp
check "answers as Redis through the engine" answers_as_redis over_tcp --io engine
check "answers as Redis over RDMA" answers_as_redis over_rdma

kv_start --workers 3 --rdma "$GUEST_ADDR"
check "frees RDMA clients that are killed" killed_rdma_clients_are_freed
check "serves redis-benchmark and RDMA at once" serves_both_at_once
check "takes large values over RDMA" large_values_over_rdma
check "expires keys" keys_expire
check "refuses a port in use" refuses 1 'already in use' --port "$kv_port"
check "stops cleanly" kv_stop
check "refuses a bad port" refuses 2 '--port takes a number' --port 70000
check "refuses no workers" refuses 2 '--workers takes a number' --workers 0
check "refuses a bad --io" refuses 2 '--io takes' --io fast
finish
