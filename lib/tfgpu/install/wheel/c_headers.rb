# frozen_string_literal: true

require_relative "../job"

module TFGPU
  # Picks the C API out of the many thousand headers of a wheel. What it includes differs from
  # release to release.
  module CHeaders
    ALL = "tensorflow/c/{,eager/}{c_api,c_api_experimental}.h"
    # All that one release may lend to another: upstream keeps only this part compatible.
    STABLE = "tensorflow/c/c_api.h"

    module_function

    # Copies the headers that match, and all that they include, from the wheel in `site`.
    def copy(pattern, site, to)
      from = File.join(site, "tensorflow/include")
      pending = Dir.glob(pattern, base: from)
      if pending.empty?
        raise Error, "The wheel has no C headers. Name one that has under its stack's `c_headers`."
      end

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
