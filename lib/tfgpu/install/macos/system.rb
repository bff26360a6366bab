# frozen_string_literal: true

require_relative "checks"

module TFGPU
  # How a keg is filled on a Mac. It has the same methods as Linux.
  module MacOS
    BUILD_DEPENDENCIES = [].freeze

    module_function

    def problems(plan, machine)
      Checks.new(machine.mac).problems_with(plan)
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
      require_relative "toolchain"
      Toolchain.new(job, nvidia)
    end
  end
end
