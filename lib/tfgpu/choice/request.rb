# frozen_string_literal: true

module TFGPU
  # What is asked for. tfgpu_cli/choice/request.py is this file's twin.
  #
  # No `capabilities` means the CPU alone. `stated` lists "driver" and "virtual" where the user gave
  # them, for another machine than this one. `major` is the major version that an installed keg
  # holds the plan to, and is not stored. With `forward_compatible`, a stack that NVIDIA does not
  # support on the cards will do, where no other fits.
  Request = Struct.new(:formula, :release, :os, :capabilities, :driver, :cuda, :cudnn, :source,
                       :avx, :virtual, :stated, :major, :forward_compatible, keyword_init: true) do
    def with(**changes)
      self.class.new(**to_h.merge(changes))
    end

    # Names what is installed. It is the key of a stack's "downloads".
    def edition
      capabilities.empty? ? "without-cuda" : formula
    end

    def stated?(key)
      Array(stated).include?(key.to_s)
    end

    # The formula's name, with its @X.Y if it has one.
    def name
      [formula, release].compact.join("@")
    end
  end
end
