# frozen_string_literal: true

module TFGPU
  # How a keg is filled on Linux. The classes load at first use, since most commands only read a
  # formula.
  module Linux
    BUILD_DEPENDENCIES = ["micromamba", "uv"].freeze

    module_function

    # Why the plan cannot be installed on this machine, although it serves the cards.
    def problems(_plan, _machine)
      []
    end

    def python_keg(job)
      require_relative "python_keg"
      PythonKeg.new(job)
    end

    def library_keg(job)
      require_relative "library_keg"
      LibraryKeg.new(job)
    end

    def toolchain(job, nvidia)
      require_relative "source/toolchain"
      Source::Toolchain.new(job, nvidia)
    end
  end
end
