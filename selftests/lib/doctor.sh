# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154
# Asking muxqctl doctor, and a program. This comes after ranks.sh.

# Where any user can run them.
chmod 755 "$work"
mkdir "$work"/{bin,lib}
cp build/bin/{muxqctl,muxq-echo} "$work/bin"
cp build/lib/libmuxq.so.1 "$work/lib"
unset MUXQ_BACKEND
port=7400
# The guest sees the files of its host, which may be a container.
[ ! -f /.dockerenv ] || mount --bind /dev/null /.dockerenv

# Whether doctor, under the rest of the arguments, ends with $1 and says something like $2.
finds() {
	local status=0

	"${@:3}" "$work/bin/muxqctl" doctor >"$work/out" 2>&1 || status=$?
	says "$work/out" "$2" && [ "$status" = "$1" ]
}

# Whether a server answers, on the backend $1. The rest of the arguments must exec it.
backend_is() {
	local pid answer='' used=epoll tries=150

	port=$((port + 1))
	"${@:2}" "$work/bin/muxq-echo" "$port" &
	pid=$!
	until exec 3<>"/dev/tcp/127.0.0.1/$port" || ((!tries--)); do
		sleep 0.1
	done 2>/dev/null
	echo hello >&3 && read -rt 15 answer <&3
	exec 3<&-
	[[ ! -d /sys/kernel/muxq || $(</sys/kernel/muxq/queues) = 0 ]] || used=kernel
	kill "$pid"
	wait "$pid"
	[ "$answer $used" = "hello $1" ]
}
