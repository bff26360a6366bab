#!/usr/bin/env ruby
# frozen_string_literal: true

# Homebrew answers --help itself, from these lines.
#:  * `tfgpu` <command> [<options>]
#:
#:  Find your NVIDIA card, plan its TensorFlow, prove that it runs, and work with it.
#:
#:  `brew tfgpu detect` [`--from` <FILE>] [`--json`]
#:      Show the cards, their compute capabilities and the driver: this machine's, or
#:      those in saved output of nvidia-smi, lspci and the like (- for standard input).
#:
#:  `brew tfgpu plan` [<FORMULA>] [`--with-cc`=<LIST>] [`--with-cuda`=<VERSION>]
#:  [`--with-cudnn`=<VERSION>] [`--without-cuda`] [`--build-from-source`] [`--json`]
#:      Show what an install would do, and why each newer release is passed over.
#:
#:  `brew tfgpu verify` [<FORMULA>] [`--json`]
#:      Prove that TensorFlow computes on every card, and time it against the CPU.
#:
#:  `brew tfgpu doctor` [<LOG>] [`--json`]
#:      Name the cause of a failure and its fix, from a log or from this machine.
#:
#:  `brew tfgpu venv` <DIR> [`--formula` <NAME>]
#:      Make a virtual environment that sees the keg's TensorFlow.
#:
#:  `brew tfgpu help` <command> says more. Exit codes: 0 done; 1 refused or failed;
#:  2 the input cannot be read.

require_relative "../lib/tfgpu/cli/cli"

exit TFGPU::CLI.run(ARGV, cellar: HOMEBREW_CELLAR.to_s)
