"""conda's environment.yml."""

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import CollectionEndEvent, CollectionStartEvent
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from tfgpu_cli.errors import InputError
from tfgpu_cli.setup.reading import conda_specs, limits, requirements
from tfgpu_cli.setup.reading.files import Location, ProjectFile
from tfgpu_cli.setup.reading.listing import Listing

_OTHER_SYSTEMS = ("#[win]", "#[osx]", "#[notlinux]")


def read(file: ProjectFile, listing: Listing) -> None:
    document = _parse(file, listing.files.budget)
    for entry in _list_at(file, document, "dependencies"):
        location = _location(file, entry)
        listing.count_entry(location)
        line = "".join(file.lines[entry.start_mark.line :][:1])
        if isinstance(entry, ScalarNode):
            selector = line[-limits.VALUE_LENGTH.most :].replace(" ", "")
            if entry.value and not selector.endswith(_OTHER_SYSTEMS):
                conda_specs.add(entry.value, location, listing)
        elif isinstance(entry, MappingNode) and [key.value for key, _ in entry.value] == ["pip"]:
            _read_pip_list(file, entry, listing)
        else:
            listing.skip(line, location, "it is neither a package nor the `pip:` list")


def _parse(file: ProjectFile, budget: limits.Budget) -> Node | None:
    try:
        # Events come one at a time, so the limits hold before any tree is built.
        depth = 0
        for event in YAML(typ="base", pure=True).parse(file.text):
            location = file.at(event.start_mark.line + 1)
            budget.spend(limits.STEPS, location)
            if isinstance(event, CollectionStartEvent):
                depth += 1
                limits.NESTING.check(depth, location)
            elif isinstance(event, CollectionEndEvent):
                depth -= 1
        document: Node | None = YAML(typ="base", pure=True).compose(file.text)
    # ruamel asserts on a %YAML directive that it does not know, and lets a bad escape through.
    except (YAMLError, AssertionError, ValueError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or str(error).partition("\n")[0]
        location = file.at(mark and mark.line + 1)
        raise InputError(f"{location}: this is not valid YAML: {cause}.") from None
    return document


def _read_pip_list(file: ProjectFile, mapping: MappingNode, listing: Listing) -> None:
    reader = requirements.LineReader(listing, file.path.parent)
    for entry in _list_at(file, mapping, "pip"):
        location = _location(file, entry)
        if not isinstance(entry, ScalarNode):
            raise InputError(
                f"{location}: this is not a requirement. If it has a colon, put it in quotes."
            )
        # An alias repeats a long entry at no cost in the file's size.
        listing.files.budget.spend(limits.TOTAL_BYTES, location, len(entry.value))
        listing.count_steps(location)
        for _, line in requirements.logical_lines([entry.value]):
            reader.add(line, location)


def _list_at(file: ProjectFile, mapping: Node | None, key: str) -> list[Node]:
    """Returns the items of the list under a key. It is empty if the key is missing."""
    if not isinstance(mapping, MappingNode):
        return []
    for name, value in mapping.value:
        if name.value == key and value.value:
            if not isinstance(value, SequenceNode):
                raise InputError(
                    f"{_location(file, name)}: `{key}` has to be a list of `- name` lines."
                )
            return list(value.value)
    return []


def _location(file: ProjectFile, node: Node) -> Location:
    return file.at(node.start_mark.line + 1)
