"""conda's environment.yml."""

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from tfgpu_cli.errors import InputError
from tfgpu_cli.setup.reading import conda_specs, requirements
from tfgpu_cli.setup.reading.listing import Listing, Text


def read(text: Text, listing: Listing) -> None:
    try:
        document = YAML(typ="base", pure=True).compose(text.text)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise InputError(
            f"{text.at(mark and mark.line + 1)}: this is not valid YAML: {cause}."
        ) from None
    for entry in _items(text, document, "dependencies"):
        place = text.at(entry.start_mark.line + 1)
        if isinstance(entry, ScalarNode):
            if entry.value and not _is_for_another_system(text, entry):
                conda_specs.add(entry.value, place, listing)
        elif isinstance(entry, MappingNode) and [key.value for key, _ in entry.value] == ["pip"]:
            for each in _items(text, entry, "pip"):
                place = text.at(each.start_mark.line + 1)
                if not isinstance(each, ScalarNode):
                    raise InputError(
                        f"{place}: this is not a requirement. If it has a colon, put it in quotes."
                    )
                for _, line in requirements.logical_lines([each.value]):
                    requirements.add_line(line, place, text.path.parent, listing)
        else:
            listing.skip(
                text.lines[entry.start_mark.line],
                place,
                "it is neither a package nor the `pip:` list",
            )


def _items(text: Text, mapping: Node | None, key: str) -> list[Node]:
    for name, value in mapping.value if isinstance(mapping, MappingNode) else ():
        if name.value == key and value.value:
            if not isinstance(value, SequenceNode):
                raise InputError(
                    f"{text.at(name.start_mark.line + 1)}: `{key}` has to be a list of `- name` lines."
                )
            return list(value.value)
    return []


def _is_for_another_system(text: Text, entry: Node) -> bool:
    """By a selector in its comment."""
    return (
        text.lines[int(entry.start_mark.line)]
        .replace(" ", "")
        .endswith(("#[win]", "#[osx]", "#[notlinux]"))
    )
