"""`tfgpu detect`"""

from argparse import ArgumentParser, Namespace

from tfgpu_cli import console, reader, text
from tfgpu_cli.console import paint
from tfgpu_cli.machine.detection import Detection, Gpu

_VIRTUAL = {"wsl2": " (WSL2)", "vgpu": " (virtual GPU)"}


def options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--from",
        dest="file",
        metavar="FILE",
        help="read any text that names the cards instead, such as the output of nvidia-smi "
        "(- for standard input)",
    )
    parser.add_argument("--json", action="store_true", help="print the answer as JSON")


def run(arguments: Namespace) -> int:
    """Show this machine's NVIDIA cards, their compute capabilities and the driver."""
    is_saved = arguments.file is not None
    if is_saved:
        detection = Detection.of_text(text.read(arguments.file))
    else:
        detection = Detection.of_machine()

    if arguments.json:
        console.print_json(detection.to_json())
    else:
        _print_in_words(detection, is_saved)
    return 0


def _print_in_words(detection: Detection, is_saved: bool) -> None:
    for number, gpu in enumerate(detection.gpus):
        print(paint(f"GPU {number}:", "bold"), _describe(gpu))
    if not detection.gpus and is_saved:
        print("The text names no NVIDIA card. The output of `nvidia-smi -q` or `lspci -nn` would.")
    elif not detection.gpus:
        print(
            "No NVIDIA card was found. "
            "To install for another machine, name its card, as in --with-cc=6.1."
        )

    driver = detection.driver or "not found"
    print(paint("Driver:", "bold"), driver + _VIRTUAL.get(detection.virtual or "", ""))
    for note in detection.notes:
        print(paint("Note:", "yellow"), note)
    if detection.is_settled and not detection.arm:
        print("Next:", _plan_command(detection, is_saved))


def _describe(gpu: Gpu) -> str:
    capability = " or ".join(gpu.capabilities) or "unknown"
    description = f"{gpu.name}, compute capability {capability}"
    if gpu.memory_mb:
        description += f", {gpu.memory_mb} MiB"
    return description


def _plan_command(detection: Detection, is_saved: bool) -> str:
    words = [f"--with-cc={','.join(detection.used_capabilities)}"]
    # `plan` would otherwise take the driver and the kind of machine from the one that it runs on.
    if is_saved and detection.driver:
        words += ["--driver", detection.driver]
    if is_saved and detection.virtual:
        words += ["--virtual", detection.virtual]
    return reader.command("plan", *words)
