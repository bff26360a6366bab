# frozen_string_literal: true

require_relative "clients"

module TFGPU
  # The CUDA toolkit and cuDNN as folders: the user's own, or unpacked without root from NVIDIA's
  # archives or from the toolchain's packages.
  class NvidiaArchives
    TOOLKIT_PACKAGES = /\A(cuda-|libcu(blas|fft|rand|solver|sparse)|libnv)/.freeze
    CUDNN_PACKAGES = /\Acudnn\z/.freeze
    UNWANTED_COMPONENTS = /sample|nsight|demo|documentation|integration/i.freeze
    # Where each folder of a component goes. Bazel takes a header that is reached through a link
    # for undeclared, so the toolkit gets CUDA 8's flat layout, which later nvccs still know.
    LAYOUT = {
      "targets/x86_64-linux/include" => "include",
      "targets/x86_64-linux/lib"     => "lib64",
      "bin"                          => "bin",
      "extras"                       => "extras",
      "include"                      => "include",
      "lib64"                        => "lib64",
      "nvvm"                         => "nvvm",
      "EULA.txt"                     => "EULA.txt",
      "version.txt"                  => "version.txt",
    }.freeze

    def initialize(job)
      @job = job
    end

    def cuda
      @cuda ||= @job.user_inputs.folder("cuda") || unpack_cuda
    end

    # The folder that holds include/ and the libraries.
    def cudnn
      @cudnn ||= cudnn_root(@job.user_inputs.folder("cudnn") || unpack_cudnn)
    end

    private

    def unpack_cuda
      unpack_once("cuda", TOOLKIT_PACKAGES) do |toolkit, packages|
        @job.step "Unpacking CUDA #{@job.plan.stack.cuda}"
        assemble(toolkit, packages)
      end
    end

    def unpack_cudnn
      unpack_once("cudnn", CUDNN_PACKAGES) do |folder, packages|
        archive = @job.archive("cudnn")
        next Clients.new(@job).conda(packages, folder) unless archive

        FileUtils.mkdir_p(folder)
        @job.run("tar", "-xf", archive, "-C", folder)
      end
    end

    # Yields a folder to fill, and those of the toolchain's packages whose names match.
    def unpack_once(part, names)
      @job.user_inputs.require_visible
      packages = @job.plan.lock["toolchain"].select { |package| package["name"].match?(names) }
      inputs = [@job.user_inputs.archives[part], packages]
      @job.workspace.once(part, inputs) { |folder| yield folder, packages }
    end

    def cudnn_root(folder)
      header = Dir.glob("{,*/}{include/,}cudnn.h", base: folder).min_by(&:size)
      unless header
        raise Error, "#{@job.archive("cudnn") || folder} holds no cudnn.h, so it is not cuDNN."
      end

      File.expand_path(File.dirname(header).sub(/include\z/, ""), folder)
    end

    def assemble(toolkit, packages)
      staging = "#{toolkit}-parts"
      FileUtils.rm_rf(staging)
      FileUtils.mkdir_p(toolkit)
      components(packages, staging).each do |component|
        LAYOUT.each do |from, to|
          source = File.join(component, from)
          merge(source, File.join(toolkit, to)) unless File.symlink?(source)
        end
      end
      return unless Dir.empty?(toolkit)

      raise Error, "#{@job.archive("cuda")} holds no CUDA toolkit in a known layout."
    ensure
      FileUtils.rm_rf(staging)
    end

    # Unpacks the toolkit's components into `staging`, and returns their folders.
    def components(packages, staging)
      installer = @job.archive("cuda")
      return components_of(installer, staging) if installer

      Clients.new(@job).conda(packages, staging)
      [staging]
    end

    # The installer is never started: it wants root, and CUDA 8's cannot find InstallUtils.pm since
    # Perl 5.26. Up to 10.0 the toolkit is a second such archive inside it. From 10.1 it is spread
    # over builds/.
    def components_of(installer, staging)
      outer = self_extract(installer, File.join(staging, "installer"))
      inner = Dir.glob("run_files/cuda-linux*.run", base: outer).first
      return [self_extract(File.join(outer, inner), File.join(staging, "toolkit"))] if inner

      names = Dir.glob("builds/*/", base: outer).sort.grep_v(UNWANTED_COMPONENTS)
      names.map { |name| File.join(outer, name) }
    end

    def self_extract(archive, folder)
      FileUtils.mkdir_p(folder)
      options = ["--noexec", "--nox11", "--keep", "--target", folder]
      @job.run("sh", archive, *options, name: "cuda-installer")
      folder
    end

    # Moves `source` to `target`. Where both have a file, the target's stays.
    def merge(source, target)
      return unless File.exist?(source) || File.symlink?(source)

      if !File.exist?(target) && !File.symlink?(target)
        File.rename(source, target)
      elsif File.directory?(target) && File.directory?(source) && !File.symlink?(source)
        Dir.children(source).each do |name|
          merge(File.join(source, name), File.join(target, name))
        end
      end
    end
  end
end
