"""The wording of the scan and the search.

It travels in the table, so that the Python and the Ruby say the same. A sentence's key is its code
in `--json`, which programs rely on; its words may change. {tfgpu} is the command as the user types
it.
"""

from tfgpu_cli import reader
from tfgpu_cli.choice.table import Wording

_FOR_THE_CPU = (
    "For the CPU, use `pip install tensorflow` or `brew install homebrew/core/libtensorflow`."
)
SENTENCES = {
    # Input that cannot be read.
    "comma": "'{text}' has a comma for a decimal point: did you mean {guess}?",
    "empty": "No compute capability was given. Write it as in 8.6; `{tfgpu} detect` shows yours.",
    "unreadable": (
        "'{text}' is not a compute capability. Write it as in 8.6, 86 or sm_86; `{tfgpu} detect` "
        "shows yours."
    ),
    "not_a_version": "'{text}' is not a {what} version. Write numbers and dots, as in {example}.",
    "not_a_release": (
        "'{text}' is not a TensorFlow version. Write a series (2.8), a release (2.8.0) or a range "
        "in quotes ('>=2.4,<2.11')."
    ),
    "not_a_driver": (
        "'{text}' is not a driver version, and may be the CUDA version that nvidia-smi prints "
        "beside it. Give the number after 'Driver Version', as in {example}; `{tfgpu} detect` "
        "shows it."
    ),
    "is_driver": (
        "'{text}' is a driver version. A CUDA version is written as in {example}; a driver goes "
        "in --driver or HOMEBREW_TFGPU_DRIVER."
    ),
    "no_formula": (
        "This tap has no formula '{text}'. It has tensorflow-gpu and libtensorflow, and their @X.Y."
    ),
    "needs_cuda": (
        "tensorflow-gpu always has CUDA. For the CPU alone, use `pip install tensorflow-cpu`."
    ),
    "contradiction": (
        "--without-cuda leaves no CUDA or cuDNN to choose. Drop it, or the other options."
    ),
    "not_a_machine": "'{text}' is not a kind of machine. Write none, wsl2 or vgpu.",
    "not_a_switch": (
        "HOMEBREW_TFGPU_FORWARD_COMPATIBLE is '{text}'. Write 1 to turn it on, or 0 to turn it off."
    ),
    "not_a_card": (
        "'{part}'{where} is not a known card or a compute capability.\nName each card as "
        "`nvidia-smi -L` does, with commas between them, or give its capability, as in 8.6. "
        "`{tfgpu} detect` shows yours."
    ),
    "several_chips": (
        "The name {name} was sold with compute capability {capabilities}.\nGive the number. "
        "`{tfgpu} detect` reads it from the card's PCI id."
    ),
    # What is wrong with the machine, or in doubt.
    "not_x86": (
        "This machine is {arch}, and the tap's stacks are for x86_64. On a Jetson, use the "
        "TensorFlow that NVIDIA builds for JetPack; on another Arm machine, NVIDIA's containers, "
        "or `pip install tensorflow` for the CPU."
    ),
    "apple_silicon": (
        "This Mac has Apple silicon, and no NVIDIA card runs on it. For its own GPU, use `pip "
        "install tensorflow tensorflow-metal`. " + _FOR_THE_CPU
    ),
    "old_macos": "This is macOS {release}. Upgrade it to {oldest} to {newest}.",
    "new_macos": (
        "This is macOS {release}, and NVIDIA has no CUDA driver after {newest}. To use the card, "
        "start the Mac from macOS {newest} or from Linux. " + _FOR_THE_CPU
    ),
    "mac_without_card": ("This Mac has no NVIDIA card, and CUDA runs on no other. " + _FOR_THE_CPU),
    "driver-mismatch": (
        "nvidia-smi says that the loaded driver and its libraries differ in version."
    ),
    "driver-not-loaded": "nvidia-smi cannot reach the NVIDIA driver.",
    "closed_module": (
        "A {architecture} card needs NVIDIA's open kernel module, and the closed one is loaded."
    ),
    "several_capabilities": (
        "{name} can be capability {capabilities}. `lspci -nn` shows which chip it is."
    ),
    "name_cut_off": 'The name "{name}" is cut off. `nvidia-smi -q` prints all of it.',
    "name_unknown": "{name} is not among the known cards, which run from Fermi to Blackwell.",
    "small_card": (
        "TensorFlow ignores the {name} beside a larger card, since it has fewer than {enough} "
        "multiprocessors. To plan for it too, name every compute capability, as in "
        "--with-cc={capabilities}."
    ),
    # What the user cannot see in their own command.
    "absent": "This machine has no card of compute capability {absent}. It has {names} ({cards}).",
    "assumed_driver": (
        "That text names no driver, so the plan assumes {oldest} or newer. State it with --driver."
    ),
    "remembered": (
        "The installed keg was made with HOMEBREW_TFGPU_{variable}={value}, which still holds. "
        "Set that to auto for this machine's."
    ),
    # Why a card is refused, whatever the stack.
    "unknown": (
        "There is no compute capability {card}; the nearest that the tap serves: {near}. `{tfgpu} "
        "detect` shows yours."
    ),
    "is_cuda": (
        "There is no compute capability {card}: that is probably a CUDA version, which goes in "
        "--with-cuda. The capability belongs to the card, and `{tfgpu} detect` shows it."
    ),
    "instead": "Compute capability {card} ({architecture}) is not served: {instead}.",
    "dropped": (
        "Driver {driver} no longer drives compute capability {card} ({architecture}). Its last "
        "driver branch is {last}."
    ),
    # Why a stack does not serve a card.
    "no_cuda": "no CUDA release supports {card}",
    "cuda_too_new": "{card} needs CUDA {cuda} or older",
    "cuda_too_old": "{card} needs CUDA {cuda} or newer",
    "cudnn_too_new": "cuDNN {cudnn} needs {oldest} or newer",
    "for_later_cards": "it is only for cards from {oldest} on",
    "no_kernels": "the {package} binary has no kernels for {card}",
    "past_last_driver": "it would need driver {oldest}, and the last driver for {card} is {last}",
    "faulty_package": "it has {package} {version}: {what}",
    "rehearsal_failed": "a trial run for {card} ended with: {error}",
    "only_locked_is_adapted": (
        "its wheel has no kernels for {card}, and only the wheel of {locked} can be adapted"
    ),
    # How a stack fails on a kind of machine.
    "wsl2": "under WSL2",
    "vgpu": "on a vGPU",
    "reported_on": "is reported to fail {place}: {what}",
    "needs_virtual_memory": "needs CUDA's virtual memory management, which a vGPU may lack",
    # Why one stack is passed over.
    "other_release": "it is not release {release}",
    "not_source": "it is a wheel, and you asked for a source build",
    "no_common_driver": "it needs driver {oldest}, and the last driver for {card} is {last}",
    "other_cuda": "you asked for CUDA {asked}",
    "other_cudnn": "you asked for cuDNN {asked}",
    "avx": "it needs a CPU with AVX",
    "old_driver": "it needs driver {oldest} or newer, and yours is {driver}",
    "reported": (
        "it is reported to fail on {card}: {warning}. Name {formula}@{series} to install it anyway"
    ),
    "virtual": "it {failure}. Name {formula}@{series} to install it anyway",
    "other_major": (
        "the installed keg has TensorFlow {major}, whose programs it may not run. To switch, "
        "reinstall with --with-cc"
    ),
    # Why no stack is left.
    "no_major": (
        "The installed keg has TensorFlow {major}, and none of its releases fits any more. A later "
        "one may not run your programs, so it is installed only if you reinstall with --with-cc."
    ),
    "no_stack": "The tap has no {formula} for {os}.",
    "no_release": "The tap has no {formula} {release} for {os}. It has {have}.",
    "too_old": "TensorFlow {release} is too old for compute capability {card}: {why}.",
    "left_out": "TensorFlow {release} is not served: {why}.",
    "no_source": "The tap cannot build {formula} {release} from source.",
    "no_card": "No {scope} serves compute capability {card}. For {stack}: {why}.",
    "no_mix": "No one {scope} serves {cards} together. Install for one of them.",
    "no_pin": (
        "No stack that fits the rest of the request has {what} {asked}; there is {what} {have}."
    ),
    "pin_declines": "{what} {asked} does not fit: {why}. For these cards there is {what} {have}.",
    "no_avx": "This CPU has no AVX, without which {stack} dies with 'Illegal instruction'.",
    "no_driver": "Driver {driver} is too old: {stack} needs {oldest} or newer.",
    "no_default": "{stack} is installed only if you name it: {objection}.",
    "on_request": (
        "TensorFlow {tensorflow} is offered for {cards} only with --forward-compatible (for `brew "
        "install`: HOMEBREW_TFGPU_FORWARD_COMPATIBLE=1). NVIDIA does not support its cuDNN {cudnn} "
        "there, so it may crash or give wrong values."
    ),
    "refusal": "No TensorFlow in this tap fits that request.",
    # What would work.
    "stack": "TensorFlow {tensorflow} (CUDA {cuda}, cuDNN {cudnn}, {route})",
    "cpu_stack": "TensorFlow {tensorflow} (CPU only, {route})",
    "nearest": "{stack}{driver}: {command}",
    "nearest_on_request": "{stack}, unsupported{driver}: {command}",
    "driver_from": ", with driver {oldest} or newer",
    "driver_range": ", with a driver from {oldest} to {last}",
    "driver_until": ", with driver {last} or older",
    "unlock": "Driver {oldest} or newer would give {stack}.",
    "warning": "{stack} is reported to fail on {card}: {warning}.",
    "forward_compatible": (
        "This stack runs on {cards} by forward compatibility. NVIDIA does not support cuDNN "
        "{cudnn} there, and the driver has to compile cuDNN and cuBLAS too. It may crash, or give "
        "wrong values in operations that the first import does not check."
    ),
    "leaves_failing": "This goes back from {stack}, which is reported to fail here.",
    "virtual_warning": "{stack} {failure}.",
    "first_use": (
        "The driver compiles some kernels for {cards} at first use, so the first run is slow."
    ),
    "adapted": (
        "The official wheel has no kernels for {cards}, so the install adapts it on this machine: "
        "its PTX for 3.5 is rewritten for 3.0, and TensorFlow is made to accept the card. XLA "
        "and NCCL are not available on that card. The adapted wheel has not run on a real card; "
        "`{tfgpu} verify` compares its values with the CPU's."
    ),
    "first_use_adapted": (
        "The driver compiles all the kernels for {cards} once, at first use, which takes several "
        "minutes."
    ),
    "runtime": (
        "The kernels of TensorFlow {tensorflow} give wrong values on cards that came after it. So "
        "for {cards} its own Python code, contrib included, runs unchanged on the compiled "
        "libraries of {runtime}; both come from the official wheels. Operations of your own have "
        "to be compiled again. This has not run on a real card, so the first import compares the "
        "card's values with the CPU's."
    ),
    "stands_in": (
        "Of its series only {tensorflow} runs on {cards}, so you get its interface in place of "
        "{asked}."
    ),
    "from_ptx": (
        "TensorFlow {runtime} is older than {cards}, so the driver compiles its kernels at first "
        "use, which can take many minutes; they are then kept. The first import compares the "
        "card's values with the CPU's. NCCL does not run there: one card is not affected, and "
        "MirroredStrategy on several needs another cross_device_ops, such as ReductionToOneDevice."
    ),
    "library_from_ptx": (
        "TensorFlow {runtime} is older than {cards}, so the driver compiles its kernels at first "
        "use, which can take many minutes; they are then kept. The C library does not check the "
        "card's values by itself, so run `{tfgpu} verify` on it first. NCCL does not run there, "
        "which does not affect one card."
    ),
    "same_kernels": (
        "The tests were of {locked}. {release} was not run; it has kernels for the same cards and "
        "opens the same CUDA libraries. Homebrew's formula installs only {locked}."
    ),
    "other_kernels": (
        "{release} has other kernels than {locked}, which was tested. Homebrew's formula installs "
        "only {locked}."
    ),
    "hours": "Expect hours: users report more than 9 on 2 cores, and one packager allows 18 on 4.",
    # How far a stack has been tested.
    "documented": (
        "Not tested: its versions agree with TensorFlow's documents, but it has never been run."
    ),
    "inspected": "Little tested: its files were examined, but it has never been run in full.",
    "installed": (
        "Tested without a GPU: its CUDA libraries load, and it computes the right values on the "
        "CPU."
    ),
    "rehearsed": (
        "Tested without a GPU: its CUDA libraries load, and it ran against a simulated driver and "
        "card."
    ),
    "gpu-verified": "Tested on a real card.",
}

say = Wording(SENTENCES, reader.HOMEBREW).say
