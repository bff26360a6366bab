"""Builds small made-up containers, libraries and packages. Their kernels are filler."""

import bz2
import io
import re
import struct
import tarfile
import zipfile
from typing import NamedTuple

import lz4.block
import zstandard

# The kinds of a container's entries.
PTX = 1
MACHINE_CODE = 2
LINK_TIME_CODE = 8
# The flag for each suffix of a target.
SUFFIX_FLAGS = {"": 0, "a": 0x100000, "f": 0x200000}
# The flag and the function for each method.
COMPRESSIONS = {
    None: (0, bytes),
    "lz4": (0x2000, lambda data: lz4.block.compress(data, store_size=False)),
    "zstd": (0x8000, zstandard.compress),
}


def entry(kind, number, code=b"filler", *, version=(1, 7), flags=0, compression=None):
    """Return one entry of a container, for the target `number`."""
    compression_flag, compress = COMPRESSIONS[compression]
    packed = compress(code)
    payload = _padded(packed)
    packed_size = 0
    unpacked_size = 0
    if compression:
        packed_size = len(packed)
        unpacked_size = len(code)
    major, minor = version
    extent = struct.pack("<HHIQI4x", kind, 0x0101, 64, len(payload), packed_size)
    target = struct.pack("<HHI8x", minor, major, number)
    packing = struct.pack("<Q8xQ", 0x11 | compression_flag | flags, unpacked_size)
    return extent + target + packing + payload


def _padded(data):
    return data + bytes(-len(data) % 8)


def container_of(*entries):
    body = b"".join(entries)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body


def container(sm=(), ptx=(), *, version="8.5", compression="lz4"):
    """Return a container. Its targets are written as in nvcc's flags: 35, 120, "90a".

    `version` is that of the PTX language.
    """
    entries = []
    for target in sm:
        number, suffix = _split(target)
        entries.append(entry(MACHINE_CODE, number, flags=SUFFIX_FLAGS[suffix]))
    language = tuple(int(part) for part in version.split("."))
    for target in ptx:
        # As in TensorFlow's generated kernels, only the text has the suffix.
        number, _ = _split(target)
        text = f"//\n// Filler\n//\n\n.version {version}\n.target sm_{target}\n.address_size 64\n\0"
        entries.append(entry(PTX, number, text.encode(), version=language, compression=compression))
    return container_of(*entries)


def _split(target):
    number, suffix = re.fullmatch(r"([0-9]+)([af]?)", str(target)).groups()
    return int(number), suffix


def containers(groups):
    """Return the containers of these groups, one after another.

    A group is such as {"sm": [35, 50], "ptx": [80], "containers": 3, "version": "7.8"}, and needs
    none of the keys.
    """
    data = b""
    for group in groups:
        options = dict(group)
        count = options.pop("containers", 1)
        data += container(**options) * count
    return data


def elf_library(groups):
    """A Linux library with these `groups`, as `containers` takes them."""
    return elf({".text": b"\xc3" * 16, ".nv_fatbin": containers(groups)})


def macho_library(groups):
    """A macOS library with these `groups`, as `containers` takes them."""
    return macho({"__text": b"\xc3" * 16, "__nv_fatbin": containers(groups)})


def elf(sections, *, bits=64, table=True):
    """An ELF file of these sections, by name, with one segment over them all."""
    word, machine, segment_size = {64: ("Q", 62, 56), 32: ("I", 3, 32)}[bits]
    header_layout = f"<4sBBB9xHHI3{word}I6H"
    section_layout = f"<II4{word}II2{word}"
    header_size = struct.calcsize(header_layout)
    section_size = struct.calcsize(section_layout)
    names = b"\0" + b"".join(name.encode() + b"\0" for name in [*sections, ".shstrtab"])

    start = header_size + segment_size
    body = b""
    rows = [bytes(section_size)]
    for name, data in {**sections, ".shstrtab": names}.items():
        name_at = names.index(b"\0" + name.encode() + b"\0") + 1
        kind = 3 if name == ".shstrtab" else 1  # SHT_STRTAB or SHT_PROGBITS
        offset = start + len(body)
        rows.append(struct.pack(section_layout, name_at, kind, 2, 0, offset, len(data), 0, 0, 8, 0))
        body += _padded(data)
    end = start + len(body)
    if bits == 64:
        segment = struct.pack("<II6Q", 1, 4, 0, 0, 0, end, end, 8)
    else:
        segment = struct.pack("<8I", 1, 0, 0, 0, end, end, 4, 8)

    table_at = end
    names_index = len(rows) - 1
    if not table:
        rows = []
        table_at = 0
        names_index = 0
    identity = b"\x7fELF", bits // 32, 1, 1, 3, machine, 1
    sizes = header_size, segment_size, 1, section_size, len(rows), names_index
    header = struct.pack(header_layout, *identity, 0, header_size, table_at, 0, *sizes)
    return header + segment + body + b"".join(rows)


class MachO(NamedTuple):
    """What differs between 32 and 64 bits. The last three are formats for `struct`."""

    magic: int
    cpu: int
    segment_command: int
    header: str
    segment: str
    section: str


MACH_O = {
    64: MachO(0xFEEDFACF, 0x01000007, 0x19, "<7I4x", "<II16s4Q4I", "<16s16sQQI28x"),
    32: MachO(0xFEEDFACE, 7, 0x01, "<7I", "<II16s8I", "<16s16sIII24x"),
}


def macho(sections, *, bits=64):
    """A Mach-O library of these sections, by name, in one segment."""
    layout = MACH_O[bits]
    command_size = struct.calcsize(layout.segment) + len(sections) * struct.calcsize(layout.section)
    start = struct.calcsize(layout.header) + command_size
    body = b""
    rows = b""
    for name, data in sections.items():
        offset = start + len(body)
        rows += struct.pack(layout.section, name.encode(), b"__NV_CUDA", 0, len(data), offset)
        body += data
    header = struct.pack(layout.header, layout.magic, layout.cpu, 3, 6, 1, command_size, 0)
    command = layout.segment_command, command_size, b"__NV_CUDA"
    extent = 0, len(body), start, len(body)
    segment = struct.pack(layout.segment, *command, *extent, 7, 1, len(sections), 0)
    return header + segment + rows + body


def universal(*slices):
    """One file of Mach-O libraries for several processors."""
    head = struct.pack(">II", 0xCAFEBABE, len(slices))
    offset = 8 + 20 * len(slices)
    for data in slices:
        head += struct.pack(">5I", int.from_bytes(data[4:8], "little"), 3, offset, len(data), 0)
        offset += len(data)
    return head + b"".join(slices)


def wheel(files, method=zipfile.ZIP_DEFLATED):
    """A zip archive of these files, by name. The same files give the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return buffer.getvalue()


def tar(files, links=None):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
        for name, target in (links or {}).items():
            member = tarfile.TarInfo(name)
            member.type = tarfile.SYMTYPE
            member.linkname = target
            archive.addfile(member)
    return buffer.getvalue()


def tar_bz2(files, links=None):
    """A conda package of the older format."""
    return bz2.compress(tar(files, links))


def conda(files, links=None):
    """A conda package of the newer format."""
    parts = {
        "metadata.json": b'{"conda_pkg_format_version": 2}',
        "pkg-made-up-1-0.tar.zst": zstandard.compress(tar(files, links)),
        "info-made-up-1-0.tar.zst": zstandard.compress(tar({"info/index.json": b"{}"})),
    }
    return wheel(parts, zipfile.ZIP_STORED)
