# frozen_string_literal: true

require "etc"
require_relative "mac"
require_relative "scan"

module TFGPU
  # The machine that is installed on. Nothing is looked at until it is asked for.
  class Machine
    RUNNING_OS = RUBY_PLATFORM.include?("darwin") ? "macos" : "linux"

    attr_reader :os

    def initialize(os: RUNNING_OS, arch: nil, avx: nil, detection: nil, mac: nil)
      @mac = mac
      @os = os
      @arch = arch
      @avx = avx
      @detection = detection
    end

    def detection
      @detection ||= Scan.new.found
    end

    # A CPU whose flags cannot be read is taken to have AVX.
    def avx?
      return @avx unless @avx.nil?

      flags = Text.read_if_any("/proc/cpuinfo")[/^flags.*/]
      @avx = flags.nil? || flags.split.include?("avx")
    end

    # Says why no stack can run here, whatever the request. Without `cuda`, no card is needed.
    def reasons(cuda: true)
      return mac.reasons { !cuda || detection.gpus.any? } if os == "macos"

      arch = @arch || Etc.uname[:machine]
      return [] if arch == "x86_64"

      [TFGPU.say(:not_x86, arch: arch)]
    end

    def mac
      @mac ||= Mac.new
    end
  end
end
