# bash completion for kcg, which works out the candidates itself.
_kcg() {
    local line=${COMP_LINE:0:COMP_POINT} candidate quoted
    # bash replaces only what follows the last = or : of a word.
    local kept=${line%"$2"}
    kept=${kept##*[[:space:]]}
    local open_quote=${kept//[^\"\']/}
    kept=${kept//[\"\']/}
    COMPREPLY=()
    while IFS=$'\t' read -r candidate _; do
        candidate=${candidate#"$kept"}
        printf -v quoted %q "$candidate"
        # Inside an open quote, only a name that needs no escapes is safe to insert.
        if [[ -z $open_quote ]]; then
            COMPREPLY+=("$quoted")
        elif [[ $candidate != *[\"\'\$\`\\!]* ]]; then
            COMPREPLY+=("$candidate")
        fi
    done < <(command kcg __complete "$line" 2>/dev/null)
    if [[ ${COMPREPLY[0]-} == */ ]]; then compopt -o nospace 2>/dev/null; fi
}
complete -F _kcg kcg
