#compdef guestprof
# zsh's completion for guestprof. The program knows the words.

local -a offers=(${(f)"$(${~words[1]} --complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
compset -P 1 '--*='
if (($#offers)); then
    _describe guestprof offers
else
    _files
fi
