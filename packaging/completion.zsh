#compdef bareperf

_bareperf_events() {
  local -a events=(${(M)${(f)"$(_call_program events bareperf list)"}:#  [^ ]*})
  _sequence compadd - ${${events#  }%% *}
}

# The arguments are the calling function's name, and "word:summary" for each subcommand.
_bareperf_choose() {
  local -a subcommands=("${@:2}")
  if (( CURRENT == 2 )); then
    _describe command subcommands
  elif (( $+functions[$1-$words[2]] )); then
    shift words
    (( CURRENT-- ))
    $1-$words[1]
  fi
}

# @GENERATED@

__bareperf
