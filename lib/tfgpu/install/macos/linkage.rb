# frozen_string_literal: true

require "macho" # Homebrew's own copy of ruby-macho
require_relative "../../support/errors"

module TFGPU
  module MacOS
    # Rewrites where TensorFlow's Mach-O files look for CUDA. Their rpaths begin with $ORIGIN,
    # which means nothing to dyld, and System Integrity Protection drops the DYLD_LIBRARY_PATH that
    # would make up for it.
    module Linkage
      module_function

      # Gives every library under `folder` that needs CUDA the one rpath `cuda`, which dlopen
      # searches too.
      def point_at(cuda, folder)
        Dir.glob("**/*.{so,dylib}", base: folder).sort.each do |name|
          edit(File.join(folder, name)) { |file| replace_rpaths(file, cuda) }
        end
      end

      # Returns whether the file needs CUDA, and so was changed.
      def replace_rpaths(file, cuda)
        needed = file.linked_dylibs.grep(%r{\A@rpath/}).map { |path| path.delete_prefix("@rpath/") }
        return false if needed.empty?

        missing = needed.reject { |library| File.exist?(File.join(cuda, library)) }
        if missing.any?
          raise Error, "The CUDA and cuDNN that were given lack #{missing.join(", ")}."
        end

        file.delete_rpath(file.rpaths.first) while file.rpaths.any?
        file.add_rpath(cuda)
        true
      end

      # Bazel names a library by its place in bazel-out/, and a program that links to it would look
      # there.
      def rename(path, name)
        edit(path) do |file|
          file.change_dylib_id(name)
          true
        end
      end

      # Yields the Mach-O file, and saves it if the block returns true. The file is replaced,
      # since it may be read-only or a hard link.
      def edit(path)
        return if File.symlink?(path)

        file = MachO.open(path)
        return unless yield file

        file.write("#{path}.new")
        File.chmod(File.stat(path).mode, "#{path}.new")
        File.rename("#{path}.new", path)
      rescue MachO::MachOError => e
        raise Error, "The library paths in #{path} could not be changed: #{e.message}"
      end
    end
  end
end
