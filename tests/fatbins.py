"""Builds small made-up containers, libraries and packages. Their kernels are filler: nothing in them runs."""

import bz2
import io
import re
import struct
import tarfile
import zipfile

import lz4.block
import zstandard

PTX, MACHINE_CODE, LINK_TIME_CODE = 1, 2, 8
COMPRESSIONS = {
    None: (0, bytes),
    "lz4": (0x2000, lambda data: lz4.block.compress(data, store_size=False)),
    "zstd": (0x8000, zstandard.compress),
}


def entry(kind, number, code=b"filler", *, version=(1, 7), flags=0, compression=None):
    flag, compress = COMPRESSIONS[compression]
    packed = compress(code)
    payload = packed + bytes(-len(packed) % 8)
    packed_size, size = (len(packed), len(code)) if compression else (0, 0)
    major, minor = version
    fields = (
        kind,
        0x0101,
        64,
        len(payload),
        packed_size,
        minor,
        major,
        number,
        0x11 | flag | flags,
        size,
    )
    return struct.pack("<HHIQI4xHHI8xQ8xQ", *fields) + payload


def container_of(*entries):
    body = b"".join(entries)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body


def container(sm=(), ptx=(), *, version="8.5", compression="lz4"):
    """Targets are written as in nvcc's flags: 35, 120, "90a". `version` is that of the PTX language."""
    entries = []
    for target in sm:
        number, suffix = _split(target)
        entries.append(
            entry(MACHINE_CODE, number, flags={"": 0, "a": 0x100000, "f": 0x200000}[suffix])
        )
    for target in ptx:
        # As in TensorFlow's generated kernels, only the text has the suffix.
        text = f"//\n// Filler\n//\n\n.version {version}\n.target sm_{target}\n.address_size 64\n\0".encode()
        numbers = tuple(int(part) for part in version.split("."))
        entries.append(
            entry(PTX, _split(target)[0], text, version=numbers, compression=compression)
        )
    return container_of(*entries)


def _split(target):
    number, suffix = re.fullmatch(r"([0-9]+)([af]?)", str(target)).groups()
    return int(number), suffix


def containers(groups):
    """`groups` is such as [{"sm": [35, 50], "ptx": [80], "containers": 3, "version": "7.8"}]; no key is required."""
    return b"".join(
        container(**{key: value for key, value in group.items() if key != "containers"})
        * group.get("containers", 1)
        for group in groups
    )


def elf_library(groups):
    """A Linux library with these `groups`, as `containers` takes them."""
    return elf({".text": b"\xc3" * 16, ".nv_fatbin": containers(groups)})


def macho_library(groups):
    """A macOS library with these `groups`, as `containers` takes them."""
    return macho({"__text": b"\xc3" * 16, "__nv_fatbin": containers(groups)})


def elf(sections, *, bits=64, table=True):
    """An ELF file of these sections, by name, with one segment over them all."""
    word = "Q" if bits == 64 else "I"
    header, section = f"<4sBBB9xHHI3{word}I6H", f"<II4{word}II2{word}"
    header_size, segment_size = struct.calcsize(header), 56 if bits == 64 else 32
    names = b"\0" + b"".join(name.encode() + b"\0" for name in [*sections, ".shstrtab"])
    start = header_size + segment_size
    body, rows = b"", [bytes(struct.calcsize(section))]
    for name, data in {**sections, ".shstrtab": names}.items():
        name_at, kind = (
            names.index(b"\0" + name.encode() + b"\0") + 1,
            3 if name == ".shstrtab" else 1,
        )
        rows.append(
            struct.pack(section, name_at, kind, 2, 0, start + len(body), len(data), 0, 0, 8, 0)
        )
        body += data + bytes(-len(data) % 8)
    end = start + len(body)
    if bits == 64:
        segment = struct.pack("<II6Q", 1, 4, 0, 0, 0, end, end, 8)
    else:
        segment = struct.pack("<8I", 1, 0, 0, 0, end, end, 4, 8)
    table_at, count, names_index = (end, len(rows), len(rows) - 1) if table else (0, 0, 0)
    identity = b"\x7fELF", bits // 32, 1, 1, 3, 62 if bits == 64 else 3, 1
    sizes = header_size, segment_size, 1, len(rows[0]), count, names_index
    head = struct.pack(header, *identity, 0, header_size, table_at, 0, *sizes)
    return head + segment + body + b"".join(rows[:count])


def macho(sections, *, bits=64):
    """A Mach-O library of these sections, by name, in one segment."""
    wide = bits == 64
    header, segment = ("<7I4x", "<II16s4Q4I") if wide else ("<7I", "<II16s8I")
    section = "<16s16sQQI28x" if wide else "<16s16sIII24x"
    command_size = struct.calcsize(segment) + len(sections) * struct.calcsize(section)
    start = struct.calcsize(header) + command_size
    body = rows = b""
    for name, data in sections.items():
        rows += struct.pack(section, name.encode(), b"__NV_CUDA", 0, len(data), start + len(body))
        body += data
    magic, cpu, command = (0xFEEDFACF, 0x01000007, 0x19) if wide else (0xFEEDFACE, 7, 0x01)
    head = struct.pack(header, magic, cpu, 3, 6, 1, command_size, 0)
    extent = 0, len(body), start, len(body)
    return (
        head
        + struct.pack(segment, command, command_size, b"__NV_CUDA", *extent, 7, 1, len(sections), 0)
        + rows
        + body
    )


def universal(*slices):
    """One file of Mach-O libraries for several processors."""
    head, offset = struct.pack(">II", 0xCAFEBABE, len(slices)), 8 + 20 * len(slices)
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
            member.type, member.linkname = tarfile.SYMTYPE, target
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
