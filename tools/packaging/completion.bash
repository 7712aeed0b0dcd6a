# Bash completion for clshim. The words come from its help, so they are those of the installed release.
# shellcheck shell=bash disable=SC2207

_clshim() {
    local cur prev words cword i
    _init_completion -s || return
    local clshim=${words[0]/#\~\//$HOME/} subcommand=${words[1]}

    if ((cword == 1)) || [[ $subcommand == help && $cword == 2 ]]; then
        local names
        names=$("$clshim" --help 2>/dev/null | sed -n 's/^  \([a-z]\+\) .*/\1/p')
        [[ $cur == -* ]] && names="--help --version"
        COMPREPLY=($(compgen -W "$names" -- "$cur"))
        return
    fi

    local help
    help=$(LC_ALL=C "$clshim" help "$subcommand" 2>/dev/null) || return
    if [[ $help == *"-- APP"* ]]; then
        # An option's value is not the application: "-o, --output=DIR" takes the next word.
        for ((i = 2; i < COMP_CWORD; i++)); do
            case ${COMP_WORDS[i]} in
            --) _command_offset $((i + 1)); return ;;
            =) ((i++)) ;;
            -*) [[ ${COMP_WORDS[i + 1]} != = ]] && _clshim_takes_value "${COMP_WORDS[i]}" "$help" && ((i++)) ;;
            *) _command_offset "$i"; return ;;
            esac
        done
        if [[ $cur != -* ]] && ! _clshim_takes_value "$prev" "$help"; then
            _command_offset "$COMP_CWORD"
            return
        fi
    fi

    if [[ $cur == -* ]]; then
        local options
        options=$(sed -n 's/^  \(-., \|    \)\(--[a-z0-9-]\+=\?\).*/\2/p' <<<"$help")
        COMPREPLY=($(compgen -W "$options" -- "$cur"))
        [[ ${COMPREPLY[0]-} == *= ]] && compopt -o nospace
    else
        _filedir
    fi
    return 0
}

_clshim_takes_value() {
    [[ $1 == -?* && ($2 == *" $1="* || $2 =~ "  $1, --"[a-z0-9-]+=) ]]
}

complete -F _clshim clshim
