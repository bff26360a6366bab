# frozen_string_literal: true

require_relative "../support/subprocess"

module TFGPU
  # Byte code for the modules that `import tensorflow` really reads, and no others: the import itself writes it.
  module ByteCode
    SECONDS = 300
    # Keras would write its settings into a home folder that Homebrew is about to remove.
    QUIET = { "KERAS_HOME" => File::NULL, "CUDA_VISIBLE_DEVICES" => "", "PYTHONDONTWRITEBYTECODE" => nil }.freeze

    # Runs beside the block, if there is one.
    # A failure costs only time later: 1.4 cannot be imported without a driver, and `verify` is the check.
    def self.write(python)
      import = Subprocess.new([python, "-I", "-c", "import tensorflow"], env: QUIET)
      yield if block_given?
      import.wait(SECONDS)
    ensure
      import&.stop
    end
  end
end
