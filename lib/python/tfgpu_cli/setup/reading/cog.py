"""Cog's cog.yaml, which describes a container."""

from tfgpu_cli.setup.reading import install_commands, yaml_document
from tfgpu_cli.setup.reading.files import ProjectFile
from tfgpu_cli.setup.reading.listing import Listing
from tfgpu_cli.setup.reading.requirements import LineReader


def read(file: ProjectFile, listing: Listing) -> None:
    build = yaml_document.value_at(yaml_document.parse(file, listing.files.budget), "build")
    reader = LineReader(listing, file.path.parent)
    if python := yaml_document.value_at(build, "python_version"):
        location = yaml_document.location_of(file, python)
        listing.add_python(yaml_document.text_of(file, python, listing), location)
    if name := yaml_document.value_at(build, "python_requirements"):
        location = yaml_document.location_of(file, name)
        reader.add(f"-r {yaml_document.text_of(file, name, listing)}", location)
    for entry in yaml_document.list_at(file, build, "python_packages"):
        location = yaml_document.location_of(file, entry)
        reader.add(yaml_document.text_of(file, entry, listing), location)

    for key in ("pre_install", "run"):
        for entry in yaml_document.list_at(file, build, key):
            command = yaml_document.value_at(entry, "command") or entry
            location = yaml_document.location_of(file, command)
            install_commands.add(yaml_document.text_of(file, command, listing), location, listing)
    install_commands.keep_last(listing)
