"""A YAML file of a project, as nodes that know their lines."""

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import CollectionEndEvent, CollectionStartEvent
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from tfgpu_cli.errors import InputError
from tfgpu_cli.setup.reading import limits
from tfgpu_cli.setup.reading.files import Location, ProjectFile
from tfgpu_cli.setup.reading.listing import Listing


def parse(file: ProjectFile, budget: limits.Budget) -> Node | None:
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


def value_at(mapping: Node | None, key: str) -> Node | None:
    """Returns the value of a key, or None if it is missing or empty."""
    if not isinstance(mapping, MappingNode):
        return None
    return next((value for name, value in mapping.value if name.value == key and value.value), None)


def list_at(file: ProjectFile, mapping: Node | None, key: str) -> list[Node]:
    """Returns the items of the list under a key. It is empty if the key is missing."""
    value = value_at(mapping, key)
    if value is None:
        return []
    if not isinstance(value, SequenceNode):
        raise InputError(f"{location_of(file, value)}: `{key}` has to be a list of `- name` lines.")
    return list(value.value)


def text_of(file: ProjectFile, node: Node, listing: Listing) -> str:
    """Returns a requirement, a command or a version."""
    location = location_of(file, node)
    if not isinstance(node, ScalarNode):
        raise InputError(
            f"{location}: this is not a requirement. If it has a colon, put it in quotes."
        )
    # An alias repeats a long entry at no cost in the file's size.
    listing.files.budget.spend(limits.TOTAL_BYTES, location, len(node.value))
    listing.count_steps(location)
    return str(node.value)


def location_of(file: ProjectFile, node: Node) -> Location:
    return file.at(node.start_mark.line + 1)
