# frozen_string_literal: true

require "digest"
require "etc"
require_relative "../support/paths"

module TFGPU
  # What a compile needs of the machine. A figure that cannot be read is nil, and stops nothing.
  class Resources
    GB = 1024**3
    # Bazel starts a job for each core: 10 GB was too little for six (tensorflow/tensorflow#42066).
    GB_PER_JOB = 4
    # What Gentoo's ebuilds demand.
    LEAST_GB = 5

    attr_reader :cores

    def initialize(root: "/", cores: Etc.nprocessors, path: Paths::SYSTEM)
      @root = root
      @cores = cores
      @path = path
    end

    # In GB. In a container, its limit.
    def memory
      total = read("proc/meminfo")[/^MemTotal:\s+(\d+)/, 1]&.then { |kilobytes| kilobytes.to_i * 1024 }
      limits = ["memory.max", "memory/memory.limit_in_bytes"].map { |file| read("sys/fs/cgroup/#{file}")[/\A\d+/] }
      [total || sysctl("hw.memsize")[/\A\d+/], *limits].compact.map(&:to_f).min&./(GB)
    end

    # The kernel keeps a part of the memory: a machine with 16 GB shows about 15.5.
    def jobs
      (((memory || 0) * 1.06) / GB_PER_JOB).floor.clamp(1, cores)
    end

    # In GB, on the disk that holds or would hold `folder`.
    def free_disk(folder)
      Paths.free_bytes(folder)&.fdiv(GB)
    end

    # Differs between processors that have different instructions.
    def cpu
      lines = read("proc/cpuinfo").lines
      facts = ["model name", "flags"].map { |name| lines.find { |line| line.start_with?(name) } }.join
      Digest::SHA256.hexdigest(facts.empty? ? sysctl("machdep.cpu.brand_string") : facts)[0, 16]
    end

    def which(program)
      Paths.which(program, @path)
    end

    private

    def read(file)
      File.binread(File.join(@root, file))
    rescue SystemCallError
      ""
    end

    def sysctl(name)
      which("sysctl") ? Subprocess.capture([which("sysctl"), "-n", name], timeout: 10).stdout : ""
    end
  end
end
