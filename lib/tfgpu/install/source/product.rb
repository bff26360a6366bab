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

      def make(python, env)
        @job.run(*@package, env: env) if @package.any?
        files = @patterns.map { |pattern| find(pattern) }
        @file = files.first.end_with?(".whl") ? wheel(files.first, python) : library(files)
        self
      end

      private

      def find(pattern)
        found = Dir.glob(pattern, base: @job.buildpath).max
        raise Error, "Bazel finished, but made no #{pattern}. Its logs are in #{@job.logs}" unless found

        File.expand_path(found, @job.buildpath)
      end

      def wheel(file, python)
        @job.run(python, "-I", "-m", "zipfile", "-e", file, contents)
        file
      end

      def library(files)
        archives, loose = files.partition { |file| file.end_with?(".tar", ".tar.gz") }
        archives.each { |archive| @job.run("tar", "-xf", archive, "-C", contents) }
        loose.each { |file| place(file) }
        File.join(@job.scratch("out"), "libtensorflow.tar").tap do |file|
          @job.run("tar", "-cf", file, "-C", contents, *Dir.children(contents).sort)
        end
      end

      # The earliest releases build no archive, only the library and its header.
      def place(file)
        name = file.end_with?(".h") ? "include#{file.delete_prefix(@job.buildpath)}" : "lib/#{File.basename(file)}"
        FileUtils.mkdir_p(File.dirname(File.join(contents, name)))
        FileUtils.cp(file, File.join(contents, name))
      end
    end
  end
end
