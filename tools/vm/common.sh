# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced by the scripts beside it.

vm_dir=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
# shellcheck disable=SC2034
top=$(readlink -f "$vm_dir/../..")
# shellcheck disable=SC2034
cache=${MUXQ_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/muxq}
# What fails a run if a guest's console shows it.
# shellcheck disable=SC2034
kernel_trouble='WARNING:|BUG:|Oops|Kernel panic|INFO: (task|rcu|trying)|rcu: INFO|muxq-vm:'

PATH=$PATH:/usr/sbin:/sbin

say() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
	say "$@"
	exit 125
}
