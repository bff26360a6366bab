# frozen_string_literal: true

module TFGPU
  # Homebrew runs `brew test` under Landlock on Linux, with no rule for NVIDIA's devices.
  class Sandbox
    def initialize(root: "/")
      @root = root
    end

    # Whether the machine has a card and a driver, and only the sandbox keeps this process out.
    def hides_card?(detection)
      return denies?("dev/dxg") if wsl_driver

      denies?("dev/nvidiactl") && detection.gpus.any?
    end

    # The path of the driver's library under WSL2, which Windows supplies. Elsewhere it is nil.
    def wsl_driver
      path = File.join(@root, "usr/lib/wsl/lib/libcuda.so.1")
      path if File.exist?(path)
    end

    private

    # Landlock leaves the permission bits as they are, and answers EACCES. A container's list of
    # devices answers EPERM.
    def denies?(device)
      path = File.join(@root, device)
      open_device(path) if File.writable?(path)
      false
    rescue SystemCallError => e
      e.is_a?(Errno::EACCES)
    end

    def open_device(path)
      File.open(path, "r+").close
    end
  end
end
