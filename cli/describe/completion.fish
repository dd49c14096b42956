# Completion of regraft for fish.

# Prints the words of the table's entry for a key, if it has one.
function __regraft_look_up
    set -l pattern (string escape --style=regex -- "$argv")
    set -l entry (echo '
@TABLE@
' | string replace --filter --regex -- "^$pattern:" '')
    or return
    string split --no-empty ' ' -- $entry
    true
end

function __regraft_complete
    set -l before (commandline -opc)
    set -l typed (commandline -ct)
    set -l name $before[2]
    if string match -qv -- '-*' "$before[3]"; and __regraft_look_up $name "$before[3]" >/dev/null
        set -a name $before[3]
    end

    for word in (__regraft_look_up $name $before[-1]; or __regraft_look_up $name)
        switch $word
            case @files
                __fish_complete_path $typed
            case @folders
                __fish_complete_directories $typed
            case @rules
                set -l listed (string replace --regex -- '[^,]*$' '' $typed)
                printf '%s\n' "$listed"($before[1] rules list 2>/dev/null | awk '/^  / { print $1 }')
            case '-*'
                string match -q -- '-*' $typed; and echo $word
            case '*'
                echo $word
        end
    end
end

complete --command regraft --no-files --arguments '(__regraft_complete)'
