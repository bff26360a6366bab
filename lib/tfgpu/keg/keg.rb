# frozen_string_literal: true

require "fileutils"
require_relative "../choice/plan"

module TFGPU
  # An installed formula, and the plan file in it.
  class Keg
    PLAN_FILE = "tfgpu-plan.json"
    TEXTS = %w[formula stack title tensorflow route os python evidence].freeze

    # The formula's kegs that have a plan file, finished or not.
    def self.in_rack(cellar, formula)
      rack = File.join(cellar.to_s, formula)
      plan_files = Dir.glob("*/#{PLAN_FILE}", base: rack).sort
      plan_files.map { |file| new(formula, File.join(rack, File.dirname(file))) }
    end

    # The keg in use. A killed `brew reinstall` leaves the working keg as VERSION.reinstall,
    # perhaps beside a half-made one.
    def self.current(cellar, formula)
      in_rack(cellar, formula).max_by(&:rank)
    end

    attr_reader :formula, :path

    def initialize(formula, path)
      @formula = formula
      @path = path
    end

    def version
      File.basename(path, ".reinstall")
    end

    # Of a formula's kegs a finished one comes first, then the newer, then one that is in its place.
    def rank
      [whole? ? 1 : 0, File.mtime(plan_path), usable? ? 1 : 0]
    end

    # Whether the install finished. Homebrew writes its receipt once `install` has returned. It
    # writes one with no time into a half-made keg that it takes for installed, even in a dry run.
    def whole?
      !File.binread(File.join(path, "INSTALL_RECEIPT.json")).match?(/"time":\s*null/n)
    rescue SystemCallError => e
      !e.is_a?(Errno::ENOENT)
    end

    def usable?
      whole? && !path.end_with?(".reinstall")
    end

    def plan_path
      File.join(path, PLAN_FILE)
    end

    def plan
      @plan ||= check(JSON.parse(Text.read(plan_path)))
    rescue JSON::ParserError, EncodingError, SystemCallError
      damaged
    end

    def request
      Plan.request_in(plan)
    end

    def write(record)
      FileUtils.mkdir_p(path)
      File.write("#{plan_path}.new", "#{JSON.pretty_generate(record)}\n")
      File.rename("#{plan_path}.new", plan_path)
    end

    private

    def check(record)
      damaged unless record.is_a?(Hash) && record["format"].is_a?(Integer)
      if record["format"] > Plan::FORMAT
        raise Error, "#{plan_path} was written by a newer release of the tap. " \
                     "Run `brew update`, or #{start_again}"
      end

      damaged unless TEXTS.all? { |key| record[key].is_a?(String) }
      damaged unless sound_request?(record["request"])
      record
    end

    def sound_request?(request)
      return false unless request.is_a?(Hash) && request["capabilities"].is_a?(Array)
      return false unless [nil, "wsl2", "vgpu"].include?(request["virtual"])
      return false unless [nil, true, false].include?(request["forward_compatible"])
      return false unless sound_stated?(request["stated"])

      pins = request.values_at("release", "driver", "cuda", "cudnn").compact
      (request["capabilities"] + pins).all? { |version| version?(version) }
    end

    def sound_stated?(stated)
      stated.nil? || (stated.is_a?(Array) && (stated - ["driver", "virtual"]).empty?)
    end

    def version?(value)
      value.is_a?(String) && value.match?(/\A\d+(\.\d+)*\z/)
    end

    def damaged
      raise Error, "#{plan_path} is damaged, so the keg's capability is not known. " \
                   "Please #{start_again}"
    end

    def start_again
      "choose again: brew reinstall #{formula} --with-cc=auto (or a capability, such as 8.6)"
    end
  end
end
