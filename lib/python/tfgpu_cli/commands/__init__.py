"""One module for each user's command, imported only when that command runs.

It has `options(parser)` and `run(arguments)`. `run` returns the exit code, and its docstring heads
the command's --help.
"""

FOR_USERS = {
    "setup": "Make an environment in which a project's own TensorFlow runs on your card.",
    "detect": "Show this machine's NVIDIA cards and driver.",
    "plan": "Show which TensorFlow your card gets, and why. Nothing is downloaded.",
    "doctor": "Name the cause of a failure and its fix, from a log or from this machine.",
    "verify": "Check that TensorFlow really computes on every card.",
    "export": "Write your card's TensorFlow and CUDA as a package for uv, pip or Poetry.",
    "venv": "Make a virtual environment that shares the TensorFlow that Homebrew installed.",
}

# Each is a function of its name in the generator's tfgpu.cli.commands.
FOR_MAINTAINERS = {
    "render": "Write the tap from the matrix.",
    "check": "Exit 1 when a generated file or a rehearsal is stale.",
    "explain": "Show what a matrix gives a card, before it is rendered.",
    "lock": "Pin and measure the packages of stacks.",
    "rehearse": "Run stacks against a simulated driver.",
    "kernels": "List the GPU code in a wheel, a package or a library.",
    "outdated": "List upstream releases that the matrix lacks.",
    "releases": "Record and measure the patch releases of each series.",
    "names": "Record which names each series of TensorFlow has.",
}
