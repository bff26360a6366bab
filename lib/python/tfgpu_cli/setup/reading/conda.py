"""conda's environment.yml."""

import re

from ruamel.yaml.nodes import MappingNode, ScalarNode

from tfgpu_cli.setup.reading import conda_specs, limits, requirements, yaml_document
from tfgpu_cli.setup.reading.files import ProjectFile
from tfgpu_cli.setup.reading.listing import Listing

_OTHER_SYSTEMS = ("#[win]", "#[osx]", "#[notlinux]")


def is_environment(text: str) -> bool:
    """Returns whether a YAML file is conda's. Those of Helm and Dart have `dependencies` too."""
    has_dependencies = re.search(r"(?m)^dependencies ?:", text)
    is_condas = re.search(r"(?m)^channels ?:|[-\[,] {0,4}(python|pip|tensorflow)\b", text)
    return bool(has_dependencies and is_condas)


def read(file: ProjectFile, listing: Listing) -> None:
    document = yaml_document.parse(file, listing.files.budget)
    for entry in yaml_document.list_at(file, document, "dependencies"):
        location = yaml_document.location_of(file, entry)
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


def _read_pip_list(file: ProjectFile, mapping: MappingNode, listing: Listing) -> None:
    lines = []
    for entry in yaml_document.list_at(file, mapping, "pip"):
        text = yaml_document.text_of(file, entry, listing)
        location = yaml_document.location_of(file, entry)
        lines += [(location, line) for _, line in requirements.logical_lines([text])]
    requirements.LineReader(listing, file.path.parent).add_lines(lines)
