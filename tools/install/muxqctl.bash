# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Completion for muxqctl(1), on the functions of bash-completion.

_muxqctl_offer() {
	mapfile -t COMPREPLY < <(compgen "$@" -- "$cur")
}

# Offers the groups or the gangs that the module has now.
_muxqctl_names() {
	_muxqctl_offer -W "$(command ls "/sys/kernel/muxq/$1s" 2>/dev/null)"
}

# Prints the options that the command takes, with the word $2 after it.
_muxqctl_options() {
	case "$1 $2" in
	'apply '*) echo --check --empty --shared ;;
	'follow '*) echo --group --gang --slot --slots --cpus --stop ;;
	'gang set') echo --slot --cpus --owner ;;
	'group set') echo --cores --owner ;;
	'run '*) echo --group --cosched --gang --slot --slots --cpus ;;
	'sources '*) echo --all --pid --json ;;
	'stats '*) echo --json --prometheus ;;
	'top '*) echo --interval --count --batch ;;
	esac
	echo --help
}

# After the options of "run", the words are those of another command.
_muxqctl_inner_command() {
	local i

	for ((i = 2; i <= COMP_CWORD; i++)); do
		case ${COMP_WORDS[i]} in
		--) ((i < COMP_CWORD)) && ((++i)) && break ;;
		--group | --gang | --slot | --slots | --cpus)
			[ "${COMP_WORDS[i + 1]-}" != = ] || ((++i))
			((++i))
			;;
		-*) ;;
		*) break ;;
		esac
	done
	((i <= COMP_CWORD)) || return 1
	_command_offset "$i"
	return 0
}

_muxqctl() {
	# shellcheck disable=SC2034
	local cur prev words cword split command

	_init_completion -s || return
	command=${words[1]}
	if ((cword == 1)); then
		_muxqctl_offer -W 'apply doctor follow gang group run sources stats top --help'
		return
	fi
	[ "$command" = run ] && _muxqctl_inner_command && return

	case $prev in
	--group | --gang) _muxqctl_names "${prev#--}" ;;
	--owner) _muxqctl_offer -u ;;
	--pid) _pids ;;
	--cores | --count | --cpus | --interval | --slot | --slots) ;;
	*)
		case $command:$cword:$prev:$cur in
		*:*:*:-*) _muxqctl_offer -W "$(_muxqctl_options "$command" "${words[2]}")" ;;
		apply:*) _filedir ;;
		follow:*) _filedir -d ;;
		gang:2:*) _muxqctl_offer -W 'remove set slots' ;;
		group:2:*) _muxqctl_offer -W 'cpus period remove set' ;;
		g*:3:set:* | g*:3:remove:*) _muxqctl_names "$command" ;;
		esac
		;;
	esac
}

complete -F _muxqctl muxqctl
