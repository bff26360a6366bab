#!/bin/sh
# Compiles the C probe against a keg of libtensorflow, and runs it:
#   run.sh SCRATCH-FOLDER KEG [the probe's arguments]
probe=$1/placement keg=$2 here=$(dirname "$0")
shift 2
# libtensorflow reads this as it loads, before the probe sees its arguments.
case " $* " in *" --cpu "*) export CUDA_VISIBLE_DEVICES= ;; esac
(
  # The system's compiler comes first: Homebrew's would link to Homebrew's own glibc,
  # which can hide the driver.
  PATH=/usr/bin:/bin:${HOMEBREW_PATH:-$PATH}
  unset LD_LIBRARY_PATH LD_PRELOAD
  if ! compiler=$(command -v cc || command -v gcc || command -v clang); then
    echo "There is no C compiler. Install build-essential on Debian and Ubuntu," \
      "gcc on Fedora, or Xcode's tools." >&2
    exit 1
  fi
  adapted=$(grep -qs '"adapted": true' "$keg/tfgpu-plan.json" && echo -DADAPTED)
  early=$([ -e "$keg/include/tensorflow/core/public/tensor_c_api.h" ] && echo -DBEFORE_GRAPHS)
  "$compiler" -std=c99 $early $adapted -o "$probe" "$here"/*.c -I "$keg/include" -L "$keg/lib" \
    -Xlinker -rpath -Xlinker "$keg/lib" -ltensorflow -ldl -lm
) && exec "$probe" "$@"
