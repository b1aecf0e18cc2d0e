# review: safe to use while sharing a screen
_review() {
  local tool="$1" word
  shift
  for word; do
    shift
    if [ "$word" -ef {{live}} ]; then word={{approved}}; fi
    set -- "$@" "$word"
  done
  command "$tool" "$@"
}
{{definitions}}
# end of review
