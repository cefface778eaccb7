#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Debian's nginx, Redis, memcached and a static program, in a group with one core.
# shellcheck disable=SC2317,SC2016
set -u
. selftests/lib/tap.sh
. selftests/lib/ranks.sh

ctl=build/bin/muxqctl
group=/sys/kernel/muxq/groups/real
port=6400
chmod 755 "$work"

eventually() {
	local deadline=$((SECONDS + 30))

	until "$@"; do
		((SECONDS < deadline)) || { echo "# never true: $*" && return 1; }
		sleep 0.1
	done
}

# Whether the group has at least $1 threads, and $pid is kept to its core.
has_workers() {
	(($(<"$group"/workers) >= $1)) && [[ $(</proc/"$pid"/status) = *$'Cpus_allowed:\t2\n'* ]]
}

is_empty() {
	[ "$(<"$group"/workers)" = 0 ]
}

# Runs the test $1, which leaves its program in $pid. That must have had core time.
managed() {
	local before status=0

	port=$((port + 1)) pid='' before=$(<"$group"/entitled_ns)
	"$1" || status=1
	[ -z "$pid" ] || { kill "$pid" && wait "$pid"; } || status=1
	echo "# $((($(<"$group"/entitled_ns) - before) / 1000000)) ms of core time"
	(($(<"$group"/entitled_ns) - before > 1000000)) && eventually is_empty && return "$status"
}

start() {
	$ctl run --group real "$@" &
	pid=$!
}

configure_nginx() {
	cat >"$work/nginx.conf" <<-END
		daemon off;
		user nobody nogroup;
		worker_processes 2;
		pid nginx.pid;
		events {}
		http {
			access_log off;
			client_body_temp_path temp;
			fastcgi_temp_path temp;
			proxy_temp_path temp;
			scgi_temp_path temp;
			uwsgi_temp_path temp;
			server {
				listen 127.0.0.1:$port;
				return 200 "$1";
			}
		}
	END
}

# Whether the reply to the request $1 is like $2. The server must then hang up.
answers() {
	local fd reply

	{ exec {fd}<>/dev/tcp/127.0.0.1/"$port"; } 2>/dev/null || return
	printf %b "$1" >&"$fd"
	IFS= read -rd '' -t 30 reply <&"$fd"
	exec {fd}<&-
	[[ $reply =~ $2 ]]
}

is_loaded() {
	(($(<"$group"/entitled_ns) > $1 + 100000000))
}

# A reload hangs up on idle connections, so wrk's read errors mean nothing.
nginx_reloads_under_load() {
	local wrk

	configure_nginx before
	start --cosched build/servers/usr/sbin/nginx -p "$work" -c nginx.conf -e "$work/nginx.log"
	eventually has_workers 3 && eventually answers 'GET / HTTP/1.0\r\n\r\n' 'before$' || return
	wrk -t 1 -c 8 -d 60 --timeout 60 http://127.0.0.1:"$port"/ >"$work/wrk" &
	wrk=$!
	eventually is_loaded "$(<"$group"/entitled_ns)"
	configure_nginx after
	kill -HUP "$pid"
	eventually answers 'GET / HTTP/1.0\r\n\r\n' 'after$' && eventually has_workers 3 &&
		eventually is_loaded "$(<"$group"/entitled_ns)" || return
	kill -INT "$wrk"
	wait "$wrk" && says "$work/wrk" ' [1-9][0-9]+ requests in' &&
		! grep -E 'Non-2xx|connect [1-9]|timeout [1-9]' "$work/wrk" && says "$work/nginx.log" '^$'
}

redis_saves() {
	local load

	ln -s "$(command -v redis-check-rdb)" "$work/redis-server"
	start "$work/redis-server" --port "$port" --bind 127.0.0.1 --save '' --dir "$work" \
		--logfile redis.log
	eventually has_workers 1 &&
		eventually answers 'set kept 1\r\nquit\r\n' OK || return
	redis-benchmark -p "$port" -c 8 -n 1000 -t incr -q >/dev/null &
	load=$!
	eventually answers 'exists counter:__rand_int__\r\nquit\r\n' :1 &&
		answers 'bgsave\r\nquit\r\n' started && wait "$load" &&
		eventually answers 'info persistence\r\nquit\r\n' \
			'bgsave_in_progress:0.*rdb_last_bgsave_status:ok' &&
		answers 'get counter:__rand_int__\r\nquit\r\n' $'\n1000\r' && has_workers 1 &&
		redis-check-rdb "$work/dump.rdb" >"$work/out" && says "$work/out" ' 2 keys read'
}

# Four threads serve, and a fifth accepts.
memcached_counts() {
	local client clients=() requests

	start build/servers/usr/bin/memcached -u nobody -l 127.0.0.1 -p "$port" -t 4
	eventually has_workers 5 && eventually answers 'set n 0 0 1\r\n0\r\nquit\r\n' STORED || return
	printf -v requests 'incr n 1\\r\\n%.0s' {1..100}
	for client in {1..8}; do
		answers "${requests}quit\r\n" '^([0-9]+..){100}$' &
		clients+=($!)
	done
	for client in "${clients[@]}"; do
		wait "$client" || return
	done
	answers 'get n\r\nquit\r\n' $'\n800\r' && has_workers 5
}

busybox_serves() {
	echo static >"$work/index.html"
	start sh -c 'busybox httpd -f -p "127.0.0.1:$0" -h "$1" & trap "kill $!; exit 0" TERM; wait' "$port" "$work"
	eventually has_workers 2 && eventually answers 'GET / HTTP/1.0\r\n\r\n' static
}

$ctl group cpus 1
$ctl group set real --cores 1
check "nginx reloads under load" managed nginx_reloads_under_load
check "Redis saves under load" managed redis_saves
check "memcached's threads share the core" managed memcached_counts
check "a static program serves" managed busybox_serves
$ctl group remove real && $ctl group cpus none || tap_failed=1
finish
