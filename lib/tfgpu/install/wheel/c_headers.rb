# frozen_string_literal: true

require_relative "../job"

module TFGPU
  # Picks the C API out of the many thousand headers of a wheel. What it includes differs from release to release.
  module CHeaders
    PUBLIC = "tensorflow/c/{,eager/}{c_api,c_api_experimental}.h"

    module_function

    def copy(from, to)
      pending = Dir.glob(PUBLIC, base: from)
      raise Error, "The wheel has no C headers. Remove `c_library` from its stack." if pending.empty?

      while (name = pending.pop)
        next if File.exist?(File.join(to, name)) || !File.file?(File.join(from, name))

        text = File.binread(File.join(from, name))
        FileUtils.mkdir_p(File.dirname(File.join(to, name)))
        File.binwrite(File.join(to, name), text)
        pending.concat(text.scan(/^\s*#\s*include\s+"([^"]+)"/).flatten)
      end
    end
  end
end
