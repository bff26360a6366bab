"""Every requirement that is read is followed, offered by name, or listed with its reason."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet

from project_files import notebook, reader_in
from tfgpu_cli.errors import InputError

NAMES = ("tensorflow", "numpy", "six", "tqdm", "scipy")
VERSIONS = ("1.0.0", "2.0.0", "3.0.0")
SPECIFIERS = ("", "==1.0.0", "==2.0.0", ">=2.0.0", "<3.0.0")


def lines(pairs):
    return [name + specifier for name, specifier in pairs]


def table(heading, pairs):
    rows = [f"{name} = '{specifier or '*'}'" for name, specifier in pairs]
    return "\n".join([f"[{heading}]", *rows])


def plain_list(pairs):
    return "\n".join(lines(pairs))


def command(pairs):
    return " ".join(["pip install", *map(repr, lines(pairs))])


def pep_621(pairs):
    main = lines(pairs[:2])
    extra = lines(pairs[2:])
    return f"[project]\nname='own'\ndependencies={main}\noptional-dependencies.more={extra}"


def lock(pairs):
    pins = [(name, specifier.lstrip("<>=") or "3.0.0") for name, specifier in pairs]
    return json.dumps({"default": {name: {"version": f"=={version}"} for name, version in pins}})


WRITERS = {
    "requirements.txt": plain_list,
    "requirements-gpu.txt": plain_list,
    "requirements-dev.txt": plain_list,
    "requirements_viewer.txt": plain_list,
    "pyproject.toml": pep_621,
    "Pipfile": lambda pairs: table("packages", pairs),
    "Pipfile.lock": lock,
    "pixi.toml": lambda pairs: table("dependencies", pairs),
    "environment.yml": lambda pairs: f"dependencies: {lines(pairs)}",
    "setup.py": lambda pairs: f"setup(name='own', install_requires={lines(pairs)})",
    "setup.cfg": lambda pairs: "\n  ".join(["[options]\ninstall_requires =", *lines(pairs)]),
    "cog.yaml": lambda pairs: f"build:\n  python_packages: {lines(pairs)}",
    "Dockerfile": lambda pairs: f"RUN {command(pairs)}",
    "train.ipynb": lambda pairs: notebook(f"!{command(pairs)}"),
}
PAIRS = st.dictionaries(st.sampled_from(NAMES), st.sampled_from(SPECIFIERS), min_size=1)
PROJECTS = st.dictionaries(st.sampled_from(sorted(WRITERS)), PAIRS, min_size=1, max_size=4)


def allowed(entries):
    """Returns the versions that all of these requirements allow."""
    specifier = SpecifierSet(",".join(str(entry.requirement.specifier) for entry in entries))
    return set(specifier.filter(VERSIONS))


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(PROJECTS)
def test_no_requirement_is_lost(tmp_path_factory, written):
    read = reader_in(tmp_path_factory.mktemp("project"))
    try:
        found = read({file: WRITERS[file](list(pairs.items())) for file, pairs in written.items()})
    except InputError as error:
        assert "asks for different releases of TensorFlow" in str(error)
        return

    offered = [entry for entries in found.offered.values() for entry in entries]
    for file, pairs in written.items():
        # Notebooks are not opened beside a list that names TensorFlow.
        names_tensorflow = any("tensorflow" in written[other] for other in written.keys() - {file})
        if file == "train.ipynb" and names_tensorflow:
            continue
        listed = [change for change in found.untranslated if change.location.file == file]
        assert all(change.why for change in listed)
        for name, specifier in pairs.items():
            if file == "Pipfile.lock":
                specifier = f"=={specifier.lstrip('<>=') or '3.0.0'}"
            followed = [entry for entry in found.requirements if entry.name == name]
            is_followed = followed and allowed(followed) <= set(
                SpecifierSet(specifier).filter(VERSIONS)
            )
            is_offered = any(
                entry.name == name and entry.location.file == file for entry in offered
            )
            # Where a lock is stale is told once its ranges are taken.
            is_offered |= file == "Pipfile.lock" and "Pipfile" in found.offered
            is_listed = any(change.requirement.startswith((name, "the whole")) for change in listed)
            assert is_followed or is_offered or is_listed, (file, name)
    for name in NAMES:
        assert allowed([entry for entry in found.requirements if entry.name == name]), name
