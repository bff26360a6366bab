# frozen_string_literal: true

module TFGPU
  # A failure whose message is meant for the user: it names the cause and the fix.
  class Error < RuntimeError
    def exit_code
      1
    end
  end

  # An argument or a file that cannot be read.
  class InputError < Error
    def exit_code
      2
    end
  end
end
