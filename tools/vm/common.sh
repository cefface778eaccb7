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

# Debian's archive drops a kernel as soon as it has a newer one.
update_lists() {
	if [ "$(id -u)" = 0 ]; then
		apt-get -qq update
	elif sudo -n true 2>/dev/null; then
		sudo apt-get -qq update
	fi
}

# Prints where apt gets the archive whose label is $1, if it does.
debian_mirror() {
	# shellcheck disable=SC2016
	apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Label: $1" | sed -n 1p
}

# Prints a sources.list for the named suites, on the mirrors that this machine uses.
debian_sources() {
	local keys=/usr/share/keyrings/debian-archive-keyring.gpg suite label mirror

	[ -n "$(debian_mirror Debian)" ] || update_lists >&2
	for suite; do
		label=Debian
		[[ $suite != *-security ]] || label=Debian-Security
		mirror=$(debian_mirror $label)
		[ -n "$mirror" ] || die "apt has no $label archive: add one, and run apt-get update"
		echo "deb [signed-by=$keys] $mirror $suite main"
	done
}
