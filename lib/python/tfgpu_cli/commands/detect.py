"""`tfgpu detect`"""

from argparse import ArgumentParser, Namespace

from tfgpu_cli import console, reader, text
from tfgpu_cli.console import paint
from tfgpu_cli.machine.detection import Detection

_VIRTUAL = {"wsl2": " (WSL2)", "vgpu": " (virtual GPU)"}


def options(parser: ArgumentParser) -> None:
    instead = "read any text that names the cards instead, such as the output of nvidia-smi (- for standard input)"
    parser.add_argument("--from", dest="file", metavar="FILE", help=instead)
    parser.add_argument("--json", action="store_true", help="print the answer as JSON")


def run(arguments: Namespace) -> int:
    """Show this machine's NVIDIA cards, their compute capabilities and the driver."""
    saved = arguments.file is not None
    found = Detection.of_text(text.read(arguments.file)) if saved else Detection.of_machine()
    if arguments.json:
        console.print_json(found.to_json())
        return 0
    for number, gpu in enumerate(found.gpus):
        memory = f", {gpu.memory_mb} MiB" if gpu.memory_mb else ""
        capability = " or ".join(gpu.capabilities) or "unknown"
        print(
            paint(f"GPU {number}:", "bold"), f"{gpu.name}, compute capability {capability}{memory}"
        )
    if not found.gpus and saved:
        print("The text names no NVIDIA card. The output of `nvidia-smi -q` or `lspci -nn` would.")
    elif not found.gpus:
        print(
            "No NVIDIA card was found. To install for another machine, name its card, as in --with-cc=6.1."
        )
    print(
        paint("Driver:", "bold"),
        (found.driver or "not found") + _VIRTUAL.get(found.virtual or "", ""),
    )
    for note in found.notes:
        print(paint("Note:", "yellow"), note)
    if found.capabilities and not found.ambiguous and not found.arm:
        # `plan` would otherwise take the driver and the kind of machine from the one that it runs on.
        known = [("--driver", found.driver), ("--virtual", found.virtual)] if saved else []
        words = [word for pair in known if pair[1] for word in pair]
        print("Next:", reader.command("plan", f"--with-cc={','.join(found.capabilities)}", *words))
    return 0
