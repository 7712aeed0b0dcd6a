"""The manual pages and bash completion say what the command does."""
import re

import pytest

from drivers import BUILD, ROOT

# Completes a line as readline would: it splits words at = too.
COMPLETE = """
. /usr/share/bash-completion/bash_completion
. "$1"
COMP_LINE=$2 COMP_POINT=${#2}
read -ra COMP_WORDS <<< "${2//=/ = }"
[[ $2 == *' ' ]] && COMP_WORDS+=('')
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
_clshim 2>/dev/null
printf '%s\\n' "${COMPREPLY[@]}"
"""


def page(machine, section):
    done = machine.alone("man", "--warnings", "--local-file", BUILD / f"man/clshim.{section}", MANWIDTH=100)
    assert done.stderr == ""
    return " ".join(done.stdout.split())


def subcommands(machine):
    return re.findall(r"^  (\w+) ", machine.clshim("--help").stdout, re.M)


def test_each_subcommands_help_is_in_the_page(machine):
    text = page(machine, 1)
    assert machine.clshim("--version").stdout.strip() in text
    for name in subcommands(machine):
        told = machine.clshim(name, "--help").stdout
        told = re.sub(r"^(Usage|  or): |^.*(--help|--usage) .*|Mandatory or optional[^.]*\.", "", told,
                      flags=re.M)
        assert " ".join(told.split()) in text


def test_each_setting_is_in_the_page(machine):
    text = page(machine, 7)
    for name, setting in machine.json("config").items():
        default = setting["default"] or "unset"
        assert f"{name} {setting['help']} Takes {setting['takes']}. Default: {default}." in text


def completions(machine, line):
    (machine.work / "some.trace").mkdir(exist_ok=True)
    return machine.alone("bash", "-c", COMPLETE, "bash", ROOT / "tools/packaging/completion.bash", line,
                         PATH=f"{BUILD}:/usr/bin:/bin").stdout.split()


def test_subcommands_complete(machine):
    assert completions(machine, "clshim ") == subcommands(machine)


@pytest.mark.parametrize("line, words", [
    ("clshim conf", ["config"]), ("clshim help conf", ["config"]), ("clshim --v", ["--version"]),
    ("clshim stats --z", ["--zero"]), ("clshim report so", ["some.trace"]),
    ("clshim report x --ht", ["--html="]), ("clshim run --", ["--help", "--stats", "--usage"]),
    ("clshim report x --html=so", ["some.trace"]), ("clshim run -- printen", ["printenv"]),
    ("clshim run printen", ["printenv"]), ("clshim trace -o so", ["some.trace"]),
    ("clshim trace -o x printen", ["printenv"]), ("clshim trace --output=x -- printen", ["printenv"]),
    ("clshim run --stats printen", ["printenv"]), ("clshim rem", ["remove"]),
    ("clshim run -- ls --almost", ["--almost-all"]), ("clshim frobnicate --", []),
])
def test_completion(machine, line, words):
    assert sorted(set(completions(machine, line))) == words
