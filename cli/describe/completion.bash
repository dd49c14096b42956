# shellcheck shell=bash
# Completion of regraft for bash.

_regraft_table='
@TABLE@
'

# Sets `words` to the table's entry for a key, if it has one.
_regraft_look_up() {
    [[ $_regraft_table == *$'\n'"$1:"* ]] || return
    words=${_regraft_table#*$'\n'"$1":}
    words=${words%%$'\n'*}
}

_regraft() {
    local program=$1 typed=$2 previous=$3 command='' words='' word
    if [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    ((COMP_CWORD > 1)) && command=${COMP_WORDS[1]}
    if ((COMP_CWORD > 2)) && [[ ${COMP_WORDS[2]} != -* ]]; then
        _regraft_look_up "$command ${COMP_WORDS[2]}" && command+=" ${COMP_WORDS[2]}"
    fi
    _regraft_look_up "$command $previous" || _regraft_look_up "$command"

    mapfile -t COMPREPLY < <(
        for word in $words; do
            case $word in
            @files) compgen -f -- "$typed" ;;
            @folders) compgen -d -- "$typed" ;;
            @rules)
                compgen -P "${typed%"${typed##*,}"}" \
                    -W "$("$program" rules list 2>/dev/null | awk '/^  / { print $1 }')" \
                    -- "${typed##*,}"
                ;;
            -*) [[ $typed == -* ]] && compgen -W "$word" -- "$typed" ;;
            *) compgen -W "$word" -- "$typed" ;;
            esac
        done
    )
}

complete -o filenames -F _regraft regraft
