# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Starting and stopping muxq-kv from a script. Source it at the project's root.

# Passes its arguments on, and sets kv_pid and kv_port once the server listens.
kv_start() {
	local line

	exec {kv_output}< <(exec build/bin/muxq-kv --port 0 "$@")
	kv_pid=$!
	read -r line <&"$kv_output"
	exec {kv_output}<&-
	[[ $line =~ port\ ([0-9]+) ]] || return 1
	# shellcheck disable=SC2034
	kv_port=${BASH_REMATCH[1]}
}

kv_stop() {
	kill "$kv_pid"
	wait "$kv_pid"
}
