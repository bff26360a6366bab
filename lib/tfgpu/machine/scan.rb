# frozen_string_literal: true

require "rbconfig"
require_relative "../support/paths"
require_relative "detection"
require_relative "tool_output"

module TFGPU
  # Asks this machine for its cards and its driver, without root.
  #
  # The driver's list of GPUs is final where there is one. The bus also shows cards that a container
  # was not given, or that a virtual machine owns.
  class Scan
    USUAL_FOLDERS = %w[usr/lib/wsl/lib usr/bin usr/sbin usr/local/nvidia/bin].freeze
    # Drivers up to 470 refuse compute_cap, and any field can be refused somewhere.
    QUERIES = %w[name,compute_cap,driver_version,pci.device_id,pci.bus_id,memory.total
                 name,driver_version,pci.device_id,pci.bus_id,memory.total
                 name,compute_cap,driver_version
                 name,driver_version,pci.device_id].freeze
    # A PCI device's vendor and class.
    NVIDIA_DISPLAY = /\A0x10de\s*0x03/.freeze

    # The Detection.
    attr_reader :found

    # `root` stands for / in every path but those of `path`. `timeout` covers all programs together.
    def initialize(path: Paths.of_user, root: "/", timeout: 10,
                   libcuda: ("libcuda.so.1" if root == "/"))
      # A relative entry of PATH would run a program from the project that is being planned for.
      @folders = path.select { |folder| folder.start_with?("/") }
      @folders += USUAL_FOLDERS.map { |folder| File.join(root, folder) }
      @root = root
      @timeout = timeout
      @deadline = Subprocess.now + timeout
      @found = Detection.new

      found.virtual = "wsl2" if wsl?
      ask_nvidia_smi
      ask_libcuda(libcuda) if libcuda && !all_identified?
      read_module_version
      read_bus
      read_jetson_board
      ask("system_profiler", "SPDisplaysDataType")
      ask("lspci", "-nn")
      check_module
    end

    private

    def wsl?
      read("proc/sys/kernel/osrelease", "proc/version").match?(/microsoft/i)
    end

    def all_identified?
      found.records.any? && found.records.all? { |record| record.candidates.one? }
    end

    def ask_nvidia_smi
      queries = QUERIES.map { |fields| ["--query-gpu=#{fields}", "--format=csv,noheader"] }
      [*queries, ["-q"], []].each do |arguments|
        ask("nvidia-smi", *arguments) if found.faults.empty?
      end
    end

    def ask_libcuda(library)
      run("The CUDA driver library", [RbConfig.ruby, File.join(__dir__, "ask_libcuda.rb"), library])
    end

    # The loaded module's version stays readable when the libraries no longer match it.
    def read_module_version
      versions = read("proc/driver/nvidia/version", "sys/module/nvidia/version")
      found.driver ||= versions[ToolOutput::VERSION]
    end

    # Runs a tool, if it is installed and no card is known yet.
    def ask(name, *arguments)
      return if found.records.any?

      program = Paths.which(name, @folders)
      run(name, [program, *arguments]) if program
    end

    def run(name, argv)
      return if found.faults["driver-hung"]

      env = { "LC_ALL" => "C", "CUDA_VISIBLE_DEVICES" => nil, "RUBYOPT" => nil }
      result = Subprocess.capture(argv, env: env, timeout: @deadline - Subprocess.now)
      if result.timed_out?
        found.faults["driver-hung"] = "#{name} gave no answer in #{@timeout} seconds."
      end
      ToolOutput.read("#{result.stdout}\n#{result.stderr}", found)
    end

    def read_bus
      folders = glob("sys/bus/pci/devices/*").select do |folder|
        read("#{folder}/vendor", "#{folder}/class").match?(NVIDIA_DISPLAY)
      end
      devices = folders.map do |folder|
        GpuRecord.new(id: read("#{folder}/device")[/\A0x(\h{4})/, 1], location: folder)
      end
      return note_unoffered(found.complete(devices)) if found.records.any?

      read_driver_files
      found.add(devices)
      check_kernel_drivers(folders) if folders.any?
    end

    def note_unoffered(devices)
      devices.each do |device|
        found.remarks << "#{device.label} is on the PCI bus, but the driver does not offer it, " \
                         "so it is left out."
      end
    end

    def read_driver_files
      # A hung driver never answers a read.
      return if found.faults["driver-hung"]

      files = glob("proc/driver/nvidia/gpus/*/information")
      found.add(files.map { |file| ToolOutput.proc_information(read(file)) }.compact)
    end

    # A device's link `driver` leads to the kernel driver that holds it, such as nouveau.
    def check_kernel_drivers(folders)
      links = folders.map { |folder| File.join(@root, folder, "driver") }
      links.select! { |link| File.symlink?(link) }
      holders = links.map { |link| File.basename(File.readlink(link)) }
      return if holders.include?("nvidia")

      faults = found.faults
      if holders.any?
        faults["driver-not-loaded"] = "The card is held by #{holders.first}, which has no CUDA."
      elsif found.driver.nil?
        faults["driver-not-loaded"] ||= "No NVIDIA driver is loaded."
      end
    end

    # A Jetson's GPU is not on the PCI bus.
    def read_jetson_board
      board = GpuRecord.new(name: read("proc/device-tree/model")[/.*(Jetson|Tegra).*/i]&.strip)
      found.add([board]) if found.records.empty? && board.candidates.any?
    end

    # Some cards work only with NVIDIA's open kernel module.
    def check_module
      return unless read("proc/driver/nvidia/version").match?(/NVRM version:(?!.*Open Kernel)/)

      capabilities = found.capabilities
      undriven = Cards.chips.find do |chip|
        chip.open_module_only && capabilities.include?(chip.capability)
      end
      return unless undriven

      found.faults["driver-not-loaded"] =
        TFGPU.say(:closed_module, architecture: undriven.architecture)
    end

    def read(*files)
      files.map { |file| Text.read_if_any(@root, file).delete("\0") }.join
    end

    def glob(pattern)
      Dir.glob(pattern, base: @root).sort
    rescue SystemCallError
      []
    end
  end
end
