# frozen_string_literal: true

require "digest"
require "fileutils"
require_relative "../support/errors"
require_relative "../support/subprocess"
require_relative "../support/tap"

module TFGPU
  # A stack's folder in Homebrew's cache, which outlives a failed build. Homebrew's build folder
  # has a new name each time, and Bazel reuses no work once the path of the compiler, of CUDA or of
  # Python has changed.
  class Workspace
    def initialize(path)
      @path = path
    end

    def folder(name)
      File.join(@path, name).tap { |folder| FileUtils.mkdir_p(folder) }
    end

    # Returns the path of `name`, which the block has to create and fill. The block is skipped if
    # it has already run to its end for the same `inputs`.
    def once(name, inputs)
      path = File.expand_path(File.join(folder("."), name))
      stamp = Digest::SHA256.hexdigest(JSON.generate(inputs))
      return path if File.exist?(path) && Text.read_if_any("#{path}.done") == stamp

      remove("#{path}.done")
      remove(path)
      yield path
      File.write("#{path}.done", stamp)
      path
    end

    # Keeps other installs of the stack out, and removes the folder once the block has succeeded.
    def hold
      File.open(File.join(folder("."), "lock"), File::RDWR | File::CREAT) do |lock|
        unless lock.flock(File::LOCK_EX | File::LOCK_NB)
          raise Error, "Another install is building in #{@path}. Run this again when it has ended."
        end

        yield.tap { remove(@path) }
      end
    end

    private

    # Bazel makes its output folders read-only.
    def remove(path)
      return unless File.exist?(path)

      closed_folders = ["find", path, "-type", "d", "!", "-perm", "-700"]
      Subprocess.new([*closed_folders, "-exec", "chmod", "u+rwx", "{}", ";"]).wait
      FileUtils.rm_rf(path)
    end
  end
end
