#!/bin/bash
# SPDX-License-Identifier: MIT
#
# muxq-kv answers as Redis does, over TCP and RDMA, and Redis's tools work on it.
# shellcheck disable=SC2317
set -u
. selftests/lib/tap.sh
. tools/programs/kv/server.sh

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

# Leaves out the values in which a server's reply to HELLO describes that server.
# Those include the one module that Redis 8 has built in.
anonymous() {
	LC_ALL=C sed -E '/^(server|version)\r$/{N;N;s/\n.*//}; /^id\r$/{N;s/\n.*//}
		/^modules\r$/{n; /^\*1\r$/{:more; N; /\nargs\r$/!bmore; d}}'
}

# Sends every request by way of $1 to port $2.
transcript() {
	local request

	for request in "$work"/request*; do
		echo "${request##*/}"
		"$1" "$2" <"$request"
	done | anonymous
}

# Debian's redis-tools has the server too, under another name.
ask_redis() {
	local pid

	ln -s "$(command -v redis-check-rdb)" "$work/redis-server"
	"$work/redis-server" --port $redis_port --bind 127.0.0.1 --save '' \
		--databases 1 >/dev/null &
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

# Sends each argument, split at its spaces, as client libraries do: as an array.
# Prints the replies on one line.
ask() {
	local command word words

	for command in "$@" QUIT; do
		read -ra words <<<"$command"
		printf '*%d\r\n' ${#words[@]}
		for word in "${words[@]}"; do
			printf '$%d\r\n%s\r\n' ${#word} "$word"
		done
	done | over_tcp "$kv_port" | tr -d '\r' | paste -sd ' '
}

# The replies to the rest of the arguments, before QUIT's, match the pattern $1.
replies() {
	local got

	got=$(ask "${@:2}")
	[[ $got == $1\ +OK ]] && return
	echo "# $got"
	return 1
}

# It goes on after an error from MAINT_NOTIFICATIONS, which Redis also refuses.
greets_node_redis() {
	replies '%7 *proto :3 *modules ?0 +OK +OK -ERR unknown subcommand * _' 'HELLO 3' \
		'CLIENT SETINFO LIB-VER 6.0.0' 'CLIENT SETINFO LIB-NAME node-redis' \
		'CLIENT MAINT_NOTIFICATIONS ON moving-endpoint-type internal-ip' 'GET none'
}

greets_ioredis() {
	replies '+OK +OK $* loading:0 *' 'client SETINFO LIB-NAME ioredis' 'select 0' info &&
		replies '%7 * =* txt:# Server * loading:0 *' 'hello 3' info
}

runs_pipeline_of_redis_py() {
	replies '+OK +QUEUED +QUEUED +QUEUED ?3 +OK :2 :-3' \
		MULTI 'SET py 1' 'INCRBY py 1' 'DECRBY py 5' EXEC
}

gives_sections_of_info() {
	replies "\$26 # Persistence loading:0 " 'INFO persistence' &&
		[ "$(ask 'INFO all')" = "$(ask INFO)" ]
}

refuses_bad_client_info() {
	replies "-ERR Unrecognized option 'x' -ERR lib-ver cannot contain *." \
		'CLIENT SETINFO x y' $'CLIENT SETINFO lib-ver \001'
}

numbers_clients() {
	local first second

	read -ra first < <(ask 'CLIENT ID' 'CLIENT ID')
	read -ra second < <(ask 'CLIENT ID')
	[[ ${first[0]} == :[1-9]* && ${first[0]} = "${first[1]}" && ${first[0]} != "${second[0]}" ]]
}

# Prints the line $2, $1 times.
repeat() {
	yes "$2" | head -n "$1"
}

# Each transaction brings the counter back to 0, so nobody may see anything else.
exec_is_atomic() {
	local i writer

	for ((i = 0; i < 10; i++)); do
		echo MULTI
		repeat 10000 'INCR level'
		printf 'DECRBY level 10000\nEXEC\n'
	done >"$work/transactions"
	redis-cli -p "$kv_port" set level 0 >/dev/null
	redis-cli -p "$kv_port" --pipe <"$work/transactions" >/dev/null &
	writer=$!
	while
		redis-cli -p "$kv_port" -r 200 get level
		kill -0 "$writer" 2>/dev/null
	do :; done >"$work/levels"
	wait "$writer" && [ "$(sort -u "$work/levels")" = 0 ]
}

# The commands between the first and the last take well over a millisecond.
time_stands_still_in_exec() {
	{
		printf 'MULTI\nPSETEX moment 1 x\n'
		repeat 50000 'INCR delay'
		printf 'PTTL moment\nEXEC\nQUIT\n'
	} | over_tcp "$kv_port" | tail -n 2 | grep -qx $':1\r'
}

# Queues two commands that are charged $1 bytes together, and prints the replies.
transaction_of() {
	local length=$(($1 - 5 * 64 - 2))

	{
		# shellcheck disable=SC2016
		printf 'MULTI\nINCR c\n*3\r\n$3\r\nSET\r\n$1\r\nv\r\n$%d\r\n' "$length"
		head -c "$length" /dev/zero
		printf '\r\nEXEC\nGET c\nDEL v\nQUIT\n'
	} | over_tcp "$kv_port" | tr -d '\r' | paste -sd ' '
}

limits_transactions() {
	local limit=$((64 << 20))

	[[ $(transaction_of "$limit") == "+OK +QUEUED +QUEUED *2 :1 +OK \$1 1 :1 +OK" &&
		$(transaction_of $((limit + 1))) == \
		"+OK +QUEUED -ERR too big transaction -EXECABORT "*" \$1 1 :0 +OK" ]]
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
check "greets node-redis" greets_node_redis
check "greets ioredis" greets_ioredis
check "runs a pipeline of redis-py" runs_pipeline_of_redis_py
check "gives sections of INFO" gives_sections_of_info
check "refuses bad CLIENT SETINFO" refuses_bad_client_info
check "numbers its clients" numbers_clients
check "hides a transaction's steps from others" exec_is_atomic
check "expires no key during EXEC" time_stands_still_in_exec
check "limits a transaction's size" limits_transactions
check "refuses a port in use" refuses 1 'already in use' --port "$kv_port"
check "stops cleanly" kv_stop
check "refuses a bad port" refuses 2 '--port takes a number' --port 70000
check "refuses no workers" refuses 2 '--workers takes a number' --workers 0
check "refuses a bad --io" refuses 2 '--io takes' --io fast
finish
