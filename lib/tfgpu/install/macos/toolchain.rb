# frozen_string_literal: true

require_relative "../source/toolchain"
require_relative "../../machine/mac"

module TFGPU
  module MacOS
    # The programs of a build on a Mac: Apple's clang, the toolkit's nvcc, the user's JDK, and a
    # Bazel built with it.
    class Toolchain < Source::Toolchain
      # Stands in for `greadlink -f`, which is all that TensorFlow's scripts need of GNU coreutils.
      READLINK = <<~SH
        #!/bin/sh
        exec python -c 'import os, sys; print(os.path.realpath(sys.argv[-1]))' "$@"
      SH

      def initialize(job, nvidia, mac = Mac.new)
        super(job, nvidia)
        @mac = mac
      end

      def install
        File.write(File.join(folders.first, "greadlink"), READLINK, perm: 0o755)
      end

      def paths
        return { "gcc" => Mac::GCC } unless @plan.gpu?

        { "gcc" => Mac::GCC, "cuda" => @nvidia.cuda, "cudnn" => @nvidia.cudnn }
      end

      def folders
        [@job.workspace.folder("macos")]
      end

      def environment
        @environment ||= { "JAVA_HOME" => @mac.java_home }.compact
      end

      # No packager attests a checksum for the macOS binaries of these releases, so Bazel is
      # built from its source.
      def bazel
        source = @job.workspace.once("bazel-source", @plan.archives["bazel-source"]) do |folder|
          @job.step "Building Bazel #{@plan.stack.build["bazel"]}"
          FileUtils.mkdir_p(folder)
          unpack(@job.archive("bazel-source"), folder)
          env = environment.merge("PATH" => Paths::SYSTEM.join(":"), "CC" => nil, "CXX" => nil,
                                  "EMBED_LABEL" => @plan.stack.build["bazel"])
          @job.run("bash", "./compile.sh", env: env, chdir: folder, name: "bazel-bootstrap")
        end
        File.join(source, "output/bazel")
      end

      private

      def linking
        ["-c", "-o"]
      end

      def cure
        "`xcode-select --print-path` shows which of Apple's tools are in use."
      end

      # Bazel's -dist.zip has no top folder; GitHub's archive of a tag has one.
      def unpack(archive, folder)
        return @job.run("unzip", "-q", archive, "-d", folder) if File.binread(archive, 2) == "PK"

        @job.run("tar", "-xf", archive, "-C", folder, "--strip-components=1")
      end
    end
  end
end
