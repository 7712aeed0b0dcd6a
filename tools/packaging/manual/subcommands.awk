# Turns argp's help into roff: usage lines, paragraphs, options, and indented text as it stands.

function roff(text) {
    gsub(/\\/, "\\\\e", text)
    gsub(/-/, "\\\\-", text)
    gsub(/`/, "\\\\(ga", text)
    gsub(/'/, "\\\\(aq", text)
    return (text ~ /^\./ ? "\\&" : "") text
}

function begin(kind, request) {
    if (kind != block && block == "verbatim")
        print ".fi"
    if (kind != block || kind == "option")
        print request
    block = kind
}

/^$/ { begin("", ".\\\""); skipping = 0; next }
/^Mandatory or optional arguments/ || /^  (-\?, --help|    --usage) / { skipping = 1 }
skipping && !/^  -[^?]/ { next }
{ skipping = 0 }

/^(Usage:|  or: ) / {
    begin("usage", ".PP")
    print "\\fB" roff(substr($0, 8)) "\\fR\n.br"
    next
}

/^  (-., |    )--/ || /^  -[^ -]( |$)/ {
    begin("option", ".TP")
    sub(/^ +/, "")
    # The description starts in a fixed column, or further right after a long name.
    gap = match($0, /  +/)
    print "\\fB" roff(gap ? substr($0, 1, gap - 1) : $0) "\\fR"
    if (gap)
        print roff(substr($0, gap + RLENGTH))
    next
}

/^        / && (block == "option" || block == "usage") { sub(/^ +/, ""); print roff($0); next }
/^ / { begin("verbatim", ".PP\n.nf"); print roff($0); next }
{ begin("text", ".PP"); print roff($0) }
END { begin("", ".\\\"") }
