# frozen_string_literal: true

require "digest"
require "etc"
require_relative "../support/paths"

module TFGPU
  # What a compile needs of the machine. A figure that cannot be read is nil, and stops nothing.
  class Resources
    GB = 1024**3
    CONTAINER_LIMITS = ["sys/fs/cgroup/memory.max",
                        "sys/fs/cgroup/memory/memory.limit_in_bytes"].freeze
    # The kernel keeps a part of the memory: a machine with 16 GB shows about 15.5.
    KERNEL_ALLOWANCE = 1.06

    attr_reader :cores

    def initialize(root: "/", cores: Etc.nprocessors, path: Paths::SYSTEM)
      @root = root
      @cores = cores
      @path = path
    end

    # Returns the memory in GB, or a container's limit if that is less.
    def memory
      limits = CONTAINER_LIMITS.map { |file| Text.read_if_any(@root, file)[/\A\d+/]&.to_i }
      bytes = [physical_bytes, *limits].compact.min
      bytes&.fdiv(GB)
    end

    # Returns how many jobs the cores and the memory allow.
    def jobs(gb_per_job)
      nominal_memory = memory.to_f * KERNEL_ALLOWANCE
      (nominal_memory / gb_per_job).floor.clamp(1, cores)
    end

    # Returns a digest that differs between processors that have different instructions.
    def cpu
      lines = Text.read_if_any(@root, "proc/cpuinfo").lines
      facts = [lines.grep(/\Amodel name/).first, lines.grep(/\Aflags/).first].join
      facts = sysctl("machdep.cpu.brand_string") if facts.empty?
      Digest::SHA256.hexdigest(facts)[0, 16]
    end

    # Lists the system's programs whose names match a glob.
    def programs(pattern)
      names = @path.flat_map { |folder| Dir.glob(pattern, base: folder) }.uniq
      names.map { |name| Paths.which(name, @path) }.compact
    end

    private

    def physical_bytes
      kilobytes = Text.read_if_any(@root, "proc/meminfo")[/^MemTotal:\s+(\d+)/, 1]
      return kilobytes.to_i * 1024 if kilobytes

      sysctl("hw.memsize")[/\A\d+/]&.to_i
    end

    def sysctl(name)
      program = Paths.which("sysctl", @path)
      return "" unless program

      Subprocess.capture([program, "-n", name], timeout: 10).stdout
    end
  end
end
