# shellcheck shell=bash
# Completion for bareperf. It works with or without the bash-completion package.

# By command: its flags or subcommands. By command, or command and flag: what follows it.
declare -gA _bareperf_words _bareperf_values
# @GENERATED@

# Offers those of the words that continue the last item of a list with commas.
_bareperf_offer() {
    local item=${2##*,}
    mapfile -t COMPREPLY < <(compgen -P "${2%"$item"}" -W "$1" -- "$item")
}

_bareperf_offer_value() {
    case $1 in
    @file) compopt -o default ;;
    @folder) compopt -o dirnames ;;
    @events) _bareperf_offer "$(bareperf list | awk '/^  [^ ]/ { print $1 }')" "$2" ;;
    @process) _bareperf_offer "$(cd /proc && echo [0-9]*)" "$2" ;;
    *) _bareperf_offer "$1" "$2" ;;
    esac
}

# The measured program's command line starts at the word with this index.
_bareperf_offer_program() {
    if declare -F _command_offset >/dev/null; then
        _command_offset "$1"
    elif (($1 == COMP_CWORD)) && [[ $2 != */* ]]; then
        mapfile -t COMPREPLY < <(compgen -c -- "$2")
    else
        compopt -o default
    fi
}

_bareperf() {
    local current=$2 command=bareperf flag='' index word
    COMPREPLY=()
    for ((index = 1; index < COMP_CWORD; index++)); do
        word=${COMP_WORDS[index]}
        if [[ $word == [=:] ]]; then
            # bash splits words at these, and the rest is a value.
            flag=${flag:-$word}
        elif [[ $flag ]]; then
            flag=
        elif [[ $word == -* ]]; then
            flag=${_bareperf_values["$command $word"]+$word}
        elif [[ ${_bareperf_words["$command $word"]-} ]]; then
            command+=" $word"
        elif [[ ${_bareperf_values[$command]-} == @program ]]; then
            _bareperf_offer_program "$index" "$current"
            return
        fi
    done

    if [[ $flag ]]; then
        _bareperf_offer_value "${_bareperf_values["$command $flag"]-}" "$current"
    elif [[ $current == -* || ${_bareperf_values[$command]-} == @subcommand ]]; then
        _bareperf_offer "${_bareperf_words[$command]}" "$current"
    elif [[ ${_bareperf_values[$command]-} == @program ]]; then
        _bareperf_offer_program "$COMP_CWORD" "$current"
    else
        compopt -o default
    fi
}

complete -F _bareperf bareperf
