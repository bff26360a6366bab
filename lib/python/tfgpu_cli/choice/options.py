"""What a user has typed to choose a stack."""

from typing import NamedTuple, Optional


class Options(NamedTuple):
    """The options of `plan`, `export`, `setup` and `explain`, as text that has not been parsed yet.

    An empty text is an option that was not given. Every member is text, a boolean or None, so
    `_asdict()` can be stored as JSON.
    """

    # A formula, with or without @X.Y, or a requirement such as tensorflow==2.8.0.
    name: str = "tensorflow-gpu"
    # Compute capabilities, the names of cards, or "auto".
    cc: str = ""
    tensorflow: str = ""
    cuda: str = ""
    cudnn: str = ""
    driver: str = ""
    virtual: str = ""
    # "1" for the option, or else the value of its variable, which may also turn it off.
    forward_compatible: str = ""
    without_cuda: bool = False
    source: bool = False
    no_avx: bool = False
    os: Optional[str] = None
    # The file of --from, which describes another machine.
    saved_output: Optional[str] = None
    # Set by --cc, which also plans for a Linux machine from one on which nothing can run.
    plans_elsewhere: bool = False
    # The named cards may be in different machines, so that a small one has to be served too.
    for_several_machines: bool = False

    @property
    def has_pins(self) -> bool:
        """Whether the user has named the cards, the CUDA or the cuDNN."""
        return bool(self.cc or self.cuda or self.cudnn)
