# Turns a program's --help into its man page: paragraphs, a block that starts with "Usage:", and
# lists of options.
#
# Usage: PROGRAM --help | awk -v name=PROGRAM -v version=VERSION -f help_to_man.awk

function escaped(text) {
  gsub(/\\/, "\\e", text)
  gsub(/-/, "\\-", text)
  gsub(/'/, "\\(aq", text)
  gsub(/`/, "\\(ga", text)
  sub(/ +$/, "", text)
  return text ~ /^\./ ? "\\&" text : text
}

function add(text) { sections[section] = sections[section] text "\n" }

function show(title) { if (title in sections) printf ".SH %s\n%s", title, sections[title] }

BEGIN { section = "DESCRIPTION" }

/^ *$/ {
  if (section != "OPTIONS") section = "DESCRIPTION"
  new_paragraph = ("DESCRIPTION" in sections)
  next
}
/^(Main options|Options).*:$/ || (section == "OPTIONS" && /^[A-Z].*:$/) {
  section = "OPTIONS"
  add(".SS " substr($0, 1, length($0) - 1))
  next
}
section == "OPTIONS" {
  if (/^  --/) {
    add(".TP\n.B " escaped($1))
    $1 = ""
  }
  sub(/^ +/, "")
  if ($0 != "") add(escaped($0))
  next
}
sub(/^Usage: */, "") { section = "SYNOPSIS" }
sub(/^Example: */, "") { section = "EXAMPLES" }
section != "DESCRIPTION" {
  sub(/^ +/, "")
  add(".nf\n" escaped($0) "\n.fi")
  next
}
{
  if (new_paragraph) add(".PP")
  new_paragraph = 0
  add(/^ / ? ".nf\n" escaped($0) "\n.fi" : escaped($0))
  opening = opening $0 " "
}

END {
  if (!("SYNOPSIS" in sections)) {
    print name " --help shows no usage" >"/dev/stderr"
    exit 1
  }
  sub(/[.:] .*/, "", opening)
  printf ".TH %s 1 \"\" \"Buna %s\" \"Buna Manual\"\n.ad l\n.nh\n", escaped(toupper(name)), version
  printf ".SH NAME\n%s \\- %s\n", escaped(name), escaped(tolower(substr(opening, 1, 1)) substr(opening, 2))
  show("SYNOPSIS")
  show("DESCRIPTION")
  show("OPTIONS")
  show("EXAMPLES")
}
