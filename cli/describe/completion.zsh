#compdef regraft

local line word name='' found=1
local -A table
for line in ${(f):-'
@TABLE@
'}; do
    table[:${line%%:*}]=${line#*:}
done

((CURRENT > 2)) && name=$words[2]
((CURRENT > 3)) && [[ $words[3] != -* && -n ${table[:$name $words[3]]} ]] && name+=" $words[3]"

for word in ${=${table[:$name $words[CURRENT-1]]-${table[:$name]}}}; do
    case $word in
    @files) _files ;;
    @folders) _files -/ ;;
    @rules)
        compset -P '*,'
        compadd -- $($words[1] rules list 2>/dev/null | awk '/^  / { print $1 }')
        ;;
    -*) [[ $PREFIX == -* ]] && compadd -- $word ;;
    *) compadd -- $word ;;
    esac && found=0
done
return found
