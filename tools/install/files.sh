# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Sourced by the scripts beside it. Each function here installs something or
# removes it, as the script's argument says, so one list serves for both.
set -euo pipefail
umask 022
PATH=$PATH:/usr/sbin:/sbin
action=${1:-}

die() {
	echo "make $action: $*" >&2
	exit 1
}

installing() {
	[ "$action" = install ]
}

# Whether the files go to this machine, rather than to a staging directory.
live() {
	[ -z "$DESTDIR" ]
}

# Writes the output of a command to the path $2, with the mode $1.
put_output() {
	local mode=$1 path=$DESTDIR$2
	shift 2

	if installing; then
		echo "  INSTALL $path"
		"$@" | install -D -m "$mode" /dev/stdin "$path"
	else
		rm -f "$path"
	fi
}

# Copies files to the directory $1.
put() {
	local dir=$1 file
	shift

	for file; do
		put_output 644 "$dir/${file##*/}" cat "$file"
	done
}

# Copies what was linked to the directory $1, less the rpath that it has for build/.
put_binaries() {
	local dir=$1 file
	shift

	for file; do
		put_output 755 "$dir/${file##*/}" cat "$file"
		! installing || chrpath --delete "$DESTDIR$dir/${file##*/}"
	done
}

# Copies the templates NAME.in to the directory $1, and fills in each @VARIABLE@.
put_templates() {
	local dir=$1 file
	shift

	for file; do
		put_output 644 "$dir/$(basename "$file" .in)" fill_in "$file"
	done
}

fill_in() {
	local text name

	text=$(<"$1")
	for name in RELEASE PREFIX BINDIR LIBDIR INCLUDEDIR; do
		text=${text//"@$name@"/"${!name}"}
	done
	echo "$text"
}

# Makes the path $2 a symbolic link to $1.
put_link() {
	if installing; then
		ln -sfn "$1" "$DESTDIR$2"
	else
		rm -f "$DESTDIR$2"
	fi
}

[[ $action =~ ^(un)?install$ && -v RELEASE ]] || die "run this through make"
# pkg-config and systemd each give other characters a meaning.
for name in PREFIX BINDIR LIBDIR INCLUDEDIR DATADIR UDEVDIR UNITDIR; do
	[[ ${!name} =~ ^/[[:alnum:]/._+~-]*$ ]] ||
		die "$name must be an absolute path of letters, digits and /._+~-, not '${!name}'"
done
