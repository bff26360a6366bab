# frozen_string_literal: true

require_relative "../nvidia_archives"

module TFGPU
  module MacOS
    # The CUDA toolkit and cuDNN as folders: the cask's or the user's toolkit, and a private copy
    # of cuDNN.
    class Nvidia < NvidiaArchives
      def cuda
        @job.user_inputs.folder("cuda") ||
          TFGPU.data("macos")["toolkits"].fetch(@job.plan.stack.cuda)["folder"]
      end

      # A copy with include/ and lib/, whichever way the archive is laid out.
      def cudnn
        @cudnn_copy ||= begin # rubocop:disable Naming/MemoizedInstanceVariableName
          unpacked = super
          inputs = [unpacked, @job.user_inputs.archives["cudnn"]]
          @job.workspace.once("cudnn-names", inputs) { |folder| copy(unpacked, folder) }
        end
      end

      private

      def copy(from, to)
        header = Dir.glob("{include/,}cudnn.h", base: from).first
        libraries = Dir.glob("{lib/,}libcudnn*.dylib", base: from)
        if libraries.empty?
          raise Error, "#{from} holds no libcudnn*.dylib. Take NVIDIA's cuDNN archive for OS X."
        end

        FileUtils.mkdir_p([File.join(to, "include"), File.join(to, "lib")])
        FileUtils.cp(File.join(from, header), File.join(to, "include"))
        real = File.realpath(File.join(from, libraries.min))
        FileUtils.install(real, File.join(to, "lib"), mode: 0o755)
        all_names = libraries.map { |path| File.basename(path) } | searched_names
        (all_names - [File.basename(real)]).each do |name|
          File.symlink(File.basename(real), File.join(to, "lib", name))
        end
      end

      # NVIDIA ships libcudnn.N.dylib. Releases of TensorFlow have looked for it under each of
      # these names.
      def searched_names
        major = @job.plan.stack.cudnn.to_i
        ["libcudnn.#{major}.dylib", "libcudnn#{major}.dylib", "libcudnn.#{major}", "libcudnn.dylib"]
      end
    end
  end
end
