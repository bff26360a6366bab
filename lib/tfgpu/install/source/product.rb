# frozen_string_literal: true

require_relative "../job"

module TFGPU
  module Source
    # Turns what Bazel left into one file: a wheel, or a tar archive of lib/ and include/.
    class Product
      # `contents` is a folder that holds `file` unpacked.
      attr_reader :file, :contents

      def initialize(job, settings)
        @job = job
        @package, @patterns = settings.product.values_at("package", "files")
        @contents = job.scratch("contents")
      end

      # Fills `file` and `contents`, and returns itself.
      def make(python, env)
        @job.run(*@package, env: env) if @package.any?
        files = @patterns.map { |pattern| find(pattern) }
        @file = files.first.end_with?(".whl") ? wheel(files.first, python) : library(files)
        self
      end

      private

      def find(pattern)
        found = Dir.glob(pattern, base: @job.buildpath).max
        return File.expand_path(found, @job.buildpath) if found

        raise Error, "Bazel finished, but made no #{pattern}. Its logs are in #{@job.logs}"
      end

      def wheel(file, python)
        @job.run(python, "-I", "-m", "zipfile", "-e", file, contents)
        file
      end

      def library(files)
        archives, loose = files.partition { |file| file.end_with?(".tar", ".tar.gz") }
        archives.each { |archive| @job.run("tar", "-xf", archive, "-C", contents) }
        loose.each { |file| place(file) }
        joined = File.join(@job.scratch("out"), "libtensorflow.tar")
        @job.run("tar", "-cf", joined, "-C", contents, *Dir.children(contents).sort)
        joined
      end

      # The earliest releases build no archive, only the library and its header.
      def place(file)
        copy = if file.end_with?(".h")
          File.join(contents, "include", file.delete_prefix(@job.buildpath))
        else
          File.join(contents, "lib", File.basename(file))
        end
        FileUtils.mkdir_p(File.dirname(copy))
        FileUtils.cp(file, copy)
      end
    end
  end
end
