"""The GitHub workflows, as far as they can be run or read without GitHub."""

import re
import shlex
import shutil
import subprocess

from ruamel.yaml import YAML

from rubies import ROOT

# The first major version of each action whose action.yml says `using: node24`.
FIRST_ON_NODE_24 = {"actions/checkout": 5, "actions/upload-artifact": 6}


def test_no_action_needs_node_20():
    workflows = "".join(file.read_text() for file in ROOT.glob(".github/**/*.yml"))
    used = set(re.findall(r"uses: (\S+)@v(\d+)", workflows))
    assert {action for action, _ in used} == set(FIRST_ON_NODE_24)
    assert [
        (action, major) for action, major in used if int(major) < FIRST_ON_NODE_24[action]
    ] == []


def test_tapping_a_checkout_keeps_the_kegs_of_a_self_hosted_machine(
    homebrew, wheel_world, open_folder
):
    homebrew.use_installed(wheel_world, "--with-cc=3.5")
    checkout = shutil.copytree(homebrew.tapped, open_folder() / "checkout")
    action = YAML(typ="safe").load(ROOT / ".github/actions/tap/action.yml")
    script = f"""
        brew() {{ {shlex.quote(homebrew.program)} "$@"; }}
        touch new-file
        git add new-file
        git -c user.name=tests -c user.email=tests@example.invalid commit -m "Add a file"
        {action["runs"]["steps"][0]["run"]}
    """
    variables = {
        "GITHUB_WORKSPACE": str(checkout),
        "GITHUB_PATH": str(checkout.parent / "path"),
        "HOME": str(checkout.parent),
    }
    owner = homebrew.own(checkout).stat()
    try:
        run = subprocess.run(
            ["bash", "-e", "-c", script],
            cwd=checkout,
            env=homebrew.env | variables,
            user=owner.st_uid,
            capture_output=True,
            text=True,
        )
        assert run.returncode == 0, run.stderr
        assert (homebrew.tapped / "new-file").exists()
        assert homebrew.kegs() == ["2.14.1"]
    finally:
        homebrew.update(wheel_world.tap)
