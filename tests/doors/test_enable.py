"""`clshim enable` and `disable`, in a scratch home."""
import os
import shutil
import subprocess

import pytest

import fake
from doorway import DOORS, altered, counts, expected, system_loader
from machine import CLSHIM, SHIM

GENERATOR = "/usr/lib/systemd/user-environment-generators/30-systemd-environment-d-generator"
AWKWARD = "my \"tools\" it's $HOME `id` \\ é*#"


def contents(folder):
    return {path: (path.lstat().st_mode, path.lstat().st_ino, path.is_file() and path.read_bytes())
            for path in folder.rglob("*")}


def install(machine, name):
    folder = machine.work / name
    folder.mkdir()
    machine.command = shutil.copy(CLSHIM, folder)
    return shutil.copy(SHIM, folder)


def layers_at_login(machine, shell="bash", **variables):
    done = machine.alone(shell, "-l", "-c", "printenv OPENCL_LAYERS", status=None, **variables)
    return done.stdout.rstrip("\n")


def test_a_login_shells_programs_hit_and_others_load_nothing(machine):
    said = fake.pose(machine, "intel").clshim("enable").stdout
    assert f"Created {machine.home}/.profile" in said and "environment.d/60-clshim.conf" in said
    for wanted in expected(misses=1), expected(hits=1):
        machine.waited("bash", "-l", "-c", DOORS / "linked")
        assert counts(machine) == wanted
    assert "clshim" not in machine.alone("bash", "-l", "-c", "cat /proc/self/maps").stdout
    assert f"Removed {machine.home}/.profile" in machine.clshim("disable").stdout
    assert not contents(machine.home) and "not enabled" in machine.clshim("disable").stdout


@pytest.mark.parametrize("name", [".profile", ".bash_profile", ".bash_login"])
@pytest.mark.parametrize("text", [b"", b"A=1\n", b"A=1", b"# note", b"A=1\r\nB=2\r\n", b"\xef\xbb\xbfA=1\n",
                                  b"A=\xe9\n\n\n", b"true \\\n", b"true \\", b"set -eu\n",
                                  b"return\n"])
def test_each_file_is_restored_exactly(machine, name, text):
    (machine.home / name).write_bytes(text)
    (machine.home / name).chmod(0o600)
    before = contents(machine.home)
    assert f"Added two lines to {machine.home / name}" in machine.clshim("enable").stdout
    enabled = contents(machine.home)
    assert "Added" not in machine.clshim("enable").stdout and contents(machine.home) == enabled
    assert layers_at_login(machine) == str(SHIM)
    machine.clshim("disable")
    assert contents(machine.home) == before


def test_a_profile_that_hands_over_to_a_desktop(machine):
    (machine.home / ".profile").write_text("if true; then\n    exec printenv OPENCL_LAYERS\nfi\n")
    machine.clshim("enable")
    assert machine.alone("bash", "-l", "-c", "false").stdout == f"{SHIM}\n"


def test_links_stay_links(machine):
    (machine.home / "dotfiles").write_text("A=1\n")
    (machine.home / ".profile").symlink_to("dotfiles")
    (machine.home / ".bash_profile").symlink_to(".profile")
    before = contents(machine.home)
    machine.clshim("enable")
    assert (machine.home / "dotfiles").read_text().count("clshim enable") == 1
    machine.clshim("disable")
    assert contents(machine.home) == before


@pytest.mark.parametrize("edit, left", [
    (lambda text: b"B=2\n" + text + b"\nC=3\n", b"B=2\nA=1\nC=3\n"),
    (lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"), b"\xef\xbb\xbfA=1"),
    (lambda text: b"A=1\n" + text[:-4], b"A=1\n"),
    (lambda text: text[:text.index(b"if [")] + b"B=2\n" + text, b"B=2\nA=1"),
], ids=["more lines", "CRLF and BOM", "moved to the end", "half copied"])
def test_the_users_later_edits_are_kept(machine, edit, left):
    profile = machine.home / ".profile"
    profile.write_bytes(b"A=1")
    machine.clshim("enable")
    profile.write_bytes(edit(profile.read_bytes()))
    assert layers_at_login(machine) == str(SHIM)
    machine.clshim("disable")
    assert profile.read_bytes() == left


@pytest.mark.parametrize("shell", ["bash", "dash", pytest.param("zsh", marks=pytest.mark.slow),
                                   pytest.param("fish", marks=pytest.mark.slow)])
def test_the_path_stays_text_other_layers_stay_and_clshim_may_be_deleted(machine, shell):
    shim = install(machine, AWKWARD)
    machine.clshim("enable", SHELL=f"/bin/{shell}")
    assert layers_at_login(machine, shell) == shim
    for before in "a.so", f"a.so:{shim}":
        assert layers_at_login(machine, shell, OPENCL_LAYERS=before) == f"a.so:{shim}"
    os.unlink(shim)
    done = machine.alone(shell, "-l", "-c", "printenv OPENCL_LAYERS", status=1)
    assert (done.stdout, done.stderr) == ("", "")
    machine.clshim("disable")
    assert not list(machine.home.rglob("*clshim*")) and not list(machine.home.glob(".*profile"))


@pytest.mark.slow
@pytest.mark.parametrize("others", [None, "a.so"])
def test_a_desktop_session_gets_it_and_runs_on_once_it_is_deleted(machine, others):
    shim = install(machine, AWKWARD)
    machine.env["XDG_CONFIG_HOME"] = machine.home / "my/settings"
    machine.clshim("enable")
    assignments = machine.alone(GENERATOR, OPENCL_LAYERS=others).stdout
    layers = machine.alone("sh", "-c", f'{assignments} printf %s "$OPENCL_LAYERS"').stdout
    assert layers == ":".join(filter(None, [others, shim]))
    os.unlink(shim)
    assert machine.alone(DOORS / "linked", OPENCL_LAYERS=layers).stderr == ""
    machine.clshim("disable")
    assert not contents(machine.home)


def test_another_installation_takes_over(machine):
    machine.clshim("enable")
    shim = install(machine, "new")
    assert "Named this installation" in machine.clshim("enable").stdout
    assert layers_at_login(machine) == shim
    machine.clshim("disable")
    assert not contents(machine.home)


def test_it_also_takes_over_in_a_file_that_it_would_not_choose_today(machine):
    machine.clshim("enable")
    install(machine, "new")
    machine.clshim("enable", XDG_CONFIG_HOME=machine.home / "settings")
    assert not [path for path, (*_, text) in contents(machine.home).items() if text and bytes(SHIM) in text]


@pytest.mark.parametrize("make, cause", [
    (lambda path: path.write_text("A=1\n", encoding="utf-16"), "UTF-16"), (os.mkdir, "not a regular file"),
    (os.mkfifo, "not a regular file"), (lambda path: path.symlink_to("gone"), "leads nowhere")])
def test_a_file_that_cannot_be_changed_is_named_and_left(machine, make, cause):
    make(machine.home / ".profile")
    before = contents(machine.home)
    said = machine.clshim("enable", status=1).stderr
    assert ".profile" in said and cause in said and "export OPENCL_LAYERS" in said
    machine.clshim("disable")
    assert contents(machine.home) == before


@pytest.mark.parametrize("when", ["1+", "2"], ids=["to grow", "to overwrite"])
def test_a_full_disk_loses_nothing(machine, when):
    (machine.home / ".profile").write_text("A=1")
    before = contents(machine.home)
    done = machine.alone("strace", "-o", "/dev/null", "-e", f"inject=pwrite64:error=ENOSPC:when={when}",
                         CLSHIM, "enable", status=1, LSAN_OPTIONS="detect_leaks=0")
    assert "No space left" in done.stderr and "damaged" not in done.stderr
    # After a single failure, the files that come later are still made.
    if when == "2":
        assert before.items() <= contents(machine.home).items()
        machine.clshim("disable")
    assert contents(machine.home) == before


def test_what_is_refused_changes_nothing(machine):
    for home in None, "home", machine.home / "gone":
        assert "home folder" in machine.clshim("enable", status=1, HOME=home).stderr
    if os.getuid() == 0:
        subprocess.run(["install", "-d", "-o", "54321", machine.work / "theirs"], check=True)
        assert "without sudo" in machine.clshim("enable", status=1, HOME=machine.work / "theirs").stderr
    install(machine, "a:b")
    assert "colon" in machine.clshim("enable", status=1).stderr
    assert not contents(machine.home)


def test_doctor_says_whether_it_is_on(machine):
    def doctor(**variables):
        checks = fake.use(machine).json("doctor", status=None, **variables)["checks"]
        return "; ".join(f"{check['status']}: {check['message']}" for check in checks
                         if check["subject"] == "enable")

    assert doctor().startswith("ok: off")
    machine.clshim("enable")
    assert doctor().startswith("warning: enabled, but not in this session")
    assert doctor(OPENCL_LAYERS=SHIM).startswith("ok: on")
    loader = altered(system_loader(), machine.work / "libOpenCL.so.1", {"OPENCL_LAYERS": "UNUSED_LAYERS"})
    said = doctor(OPENCL_LAYERS=SHIM, LD_LIBRARY_PATH=machine.work)
    assert said.startswith("warning") and f"{loader} has no layers" in said
    install(machine, "new")
    assert "another installation" in doctor(OPENCL_LAYERS=SHIM)
