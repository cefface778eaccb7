#!/bin/bash
# SPDX-License-Identifier: MIT
#
# "make install" into a staging directory, and what a user can do with the result.
# It needs no guest and no root.
# shellcheck disable=SC2317
set -u -o pipefail
cd "$(dirname "$0")/../.." || exit
. selftests/lib/tap.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
stage=$work/stage
prefix=$stage/usr/local
config=$stage/etc/muxq/muxq.conf
export MANPATH=$prefix/share/man MUXQ_BACKEND=epoll MAKEFLAGS=

staged() {
	make -s DESTDIR="$stage" PREFIX=/usr/local "$@" >/dev/null
}

# Prints its input as TAP comments, and fails if there was any.
nothing() {
	! sed 's/^/# /' | grep .
}

with_library() {
	PKG_CONFIG_PATH=$prefix/lib/pkgconfig PKG_CONFIG_SYSROOT_DIR=$stage \
		LD_LIBRARY_PATH=$prefix/lib "$@"
}

exported() {
	nm --dynamic --defined-only "$prefix"/lib/libmuxq{,_verbs}.so |
		sed -n '/_PRIVATE$/d; s/.* T \(.*\)@@.*/\1/p'
}

installs_for_all_to_read() {
	(umask 077 && staged install) &&
		find "$stage" -mindepth 1 ! -type l ! -perm -444 | nothing
}

verbs_helpers_link() {
	local flags

	flags=$(with_library pkg-config --cflags --libs muxq-verbs) || return
	# shellcheck disable=SC2086
	cc -xc -o "$work/verbs" - $flags <<-'END' && with_library "$work/verbs"
		#include <muxq_verbs.h>
		int main(void)
		{
			muxq_close(NULL);
			return muxq_cq_add(NULL, NULL, 0, NULL) != -EINVAL || !*rdma_event_str(0);
		}
	END
}

no_rpath() {
	readelf --dynamic "$prefix"/bin/* "$prefix"/lib/*.so |
		awk '/^File:/ { file = $2 } /RPATH|RUNPATH/ { print file }' | nothing
}

everything_has_a_page() {
	local name

	[ -n "$(exported)" ] || return
	{
		for name in $(exported); do
			grep -qs "[ *]$name(" "$(man -w 3 "$name")" || echo "$name"
		done
		for name in "$prefix"/bin/*; do
			man -w 1 "${name##*/}" >/dev/null || echo "${name##*/}"
		done
	} | nothing
}

# The compiler refuses a prototype that differs from the header's.
synopses_match_the_headers() {
	# shellcheck disable=SC2016
	sed -sn '/^# SYNOPSIS/,/^# DESCRIPTION/{/^```/,/^```/{/^```/!p}}' docs/man/*.3.scd |
		cc -xc -fsyntax-only -Werror -I"$prefix/include" -
}

# Prints what Tab offers at the end of the command line $1.
offers() (
	set +u
	# shellcheck source=/dev/null
	. /usr/share/bash-completion/bash_completion
	. tools/install/muxqctl.bash
	COMP_LINE=$1 COMP_POINT=${#1}
	read -ra COMP_WORDS <<<"$1"
	[[ $1 != *' ' ]] || COMP_WORDS+=('')
	COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
	_muxqctl 2>/dev/null
	printf '%s\n' "${COMPREPLY[@]}"
)

commands() {
	"$prefix/bin/muxqctl" --help | sed -n 's/^  \([a-z]\+\)  .*/\1/p'
}

options_of() {
	"$prefix/bin/muxqctl" "$1" --help | grep -E '^(Usage:)? +muxqctl' | grep -oE -- '--[a-z]+'
}

muxqctl_is_described_and_completed() {
	local command option all

	[ -n "$(commands)" ] || return
	for command in $(commands); do
		grep -q "^\*$command\b" docs/man/muxqctl.1.scd || echo "manual: $command"
		grep -qx "$command" <<<"$(offers 'muxqctl ')" || echo "Tab: $command"
		all=$(offers "muxqctl $command --" && offers "muxqctl $command set name --")
		for option in $(options_of "$command"); do
			grep -q "^\*$command\b.*$option\*" docs/man/muxqctl.1.scd ||
				echo "manual: $command $option"
			grep -qx -- "$option" <<<"$all" || echo "Tab: $command $option"
		done
	done | nothing
}

run_completes_its_command() {
	grep -qx readelf <<<"$(offers 'muxqctl run --group web --cosched -- readel')" &&
		grep -qx readelf <<<"$(offers 'muxqctl run --gang job readel')"
}

# Prints the modules that DKMS expects for a kernel whose configuration is $1.
dkms_modules() (
	echo "$1" >"$work/.config"
	# shellcheck disable=SC2034
	kernel_source_dir=$work
	# shellcheck source=/dev/null
	. "$stage"/usr/src/muxq-*/dkms.conf
	echo "${BUILT_MODULE_NAME[*]}"
)

dkms_has_the_source() {
	diff -r kmod "$stage"/usr/src/muxq-*/kmod && diff -r logic "$stage"/usr/src/muxq-*/logic &&
		diff -r uapi "$stage"/usr/src/muxq-*/uapi &&
		[ "$(dkms_modules CONFIG_INFINIBAND_ADDR_TRANS=y)" = 'muxq muxq_rdma' ] &&
		[ "$(dkms_modules '# CONFIG_INFINIBAND is not set')" = muxq ]
}

uninstall_leaves_no_file() {
	staged uninstall && find "$stage" ! -type d | nothing
}

installs_the_connector() {
	staged install-tomcat && [ -s "$prefix/lib/jni/muxq-tomcat.jar" ] &&
		[ -x "$prefix/lib/jni/libmuxq_jni.so" ]
}

settings_are_kept() {
	staged install-system && echo 'group mine' >>"$config" &&
		staged install-system && staged uninstall-system && grep -qx 'group mine' "$config"
}

bad_prefix_is_refused() {
	local output

	! output=$(staged install-system PREFIX=relative 2>&1) &&
		grep -q 'PREFIX must be an absolute path' <<<"$output"
}

check "make install, under a strict umask" installs_for_all_to_read
check "the README's example builds and answers" \
	with_library selftests/install/readme-example README.md
check "pkg-config gives the verbs helpers" verbs_helpers_link
check "nothing has an rpath" no_rpath
check "each function and program has a manual page" everything_has_a_page
check "the pages' prototypes are the headers'" synopses_match_the_headers
check "muxqctl's page and completion have each option" muxqctl_is_described_and_completed
check "muxqctl run completes its command" run_completes_its_command
check "DKMS gets the source, and muxq_rdma only with RDMA" dkms_has_the_source
check "make install-tomcat" installs_the_connector
check "make uninstall leaves no file" uninstall_leaves_no_file
check "changed settings are kept" settings_are_kept
check "a relative PREFIX is refused" bad_prefix_is_refused
finish
