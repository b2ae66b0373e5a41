# SPDX-License-Identifier: LGPL-2.1-or-later
# shellcheck shell=bash
#
# bash completion for pmcx. Subcommands and options come from --help, and names
# from pmcx list, so that none stands here a second time.

# _pmcx_offer PREFIX: the lines of standard input that complete the word after PREFIX.
_pmcx_offer()
{
	local line rest=${cur#"$1"}

	while IFS= read -r line; do
		[[ ${line,,} != "${rest,,}"* ]] || COMPREPLY+=("$1$line")
	done
}

# _pmcx_names (event | register): the last of a list with commas.
_pmcx_names()
{
	_pmcx_offer "${cur%"${cur##*[,\{]}"}" < <("$pmcx" list --json "$1s" 2>/dev/null |
		sed -n "s/^{\"$1\":\"\([^\"]*\)\".*/\1/p")
}

_pmcx_cgroups()
{
	_pmcx_offer '' < <(cd /sys/fs/cgroup 2>/dev/null && compgen -d -S / -- "$cur")
	compopt -o nospace 2>/dev/null
}

# The name that the help gives to the value of the option before the word, if any.
_pmcx_value_kind()
{
	local option='(-[[:alnum:]], )?'$prev

	[[ $prev =~ ^--?[[:alnum:]][[:alnum:]-]*$ ]] || return 0
	[[ $prev == --* ]] || option=$prev'(, --[a-z-]+)'
	sed -En "s/(^ +|.*\[)$option ([A-Z]+).*/\3/p" <<<"$help" | head -n 1
}

_pmcx_argument()
{
	case ${words[1]} in
	encode | list)
		_pmcx_names event
		;;&
	list | read | write | rdmsr | wrmsr | watch | trace)
		_pmcx_names register
		;;
	stat | record)
		_pmcx_offer '' < <(compgen -c -- "$cur")
		;;
	policy)
		if ((cword == 2)); then
			_pmcx_offer '' < <(sed -En 's/^  ([a-z]+)  .*/\1/p' <<<"$help")
		elif [[ $prev == query ]]; then
			_pmcx_names register
		else
			_filedir
		fi
		;;
	esac
}

_pmcx()
{
	local cur prev words cword pmcx=$1 help i

	_init_completion || return
	for ((i = 2; i < cword; i++)); do
		if [[ ${words[i]} == -- ]]; then
			_command_offset $((i + 1 + COMP_CWORD - cword))
			return
		fi
	done
	if ((cword == 1)); then
		_pmcx_offer '' < <("$pmcx" --help | awk '/^  / { print $1 }'
			printf '%s\n' --help --version)
		return
	fi

	help=$("$pmcx" "${words[1]}" --help 2>/dev/null) || return 0
	case $(_pmcx_value_kind) in
	EVENT | EVENTS) _pmcx_names event ;;
	REGISTER) _pmcx_names register ;;
	FILE) _filedir ;;
	CGROUP) _pmcx_cgroups ;;
	PID) _pids ;;
	USER) _pmcx_offer '' < <(compgen -u) ;;
	GROUP) _pmcx_offer '' < <(compgen -g) ;;
	'')
		if [[ $cur == -* ]]; then
			_pmcx_offer '' < <(grep -oE -e '--[a-z][a-z-]*' <<<"$help --help" | sort -u)
		else
			_pmcx_argument
		fi
		;;
	esac
}

complete -F _pmcx pmcx
