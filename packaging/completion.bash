# shellcheck shell=bash
# bash's completion for guestprof, loaded by bash-completion. The program knows the words.

_guestprof() {
    # shellcheck disable=SC2034 # _init_completion sets all four
    local cur prev words cword
    _init_completion -n =: || return
    mapfile -t COMPREPLY < <("${1/#\~/$HOME}" --complete "${words[@]:1:cword}" 2>/dev/null)
    COMPREPLY=("${COMPREPLY[@]%%:*}")
}

complete -o default -F _guestprof guestprof
