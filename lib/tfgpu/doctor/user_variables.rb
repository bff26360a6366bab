# frozen_string_literal: true

module TFGPU
  # The user's variables that decide which driver and cards a program gets. Homebrew replaces its own process to drop
  # them, so they are pieced together from what is left. One that was set at the prompt leaves no trace.
  class UserVariables
    # `loose`: the line of a profile is indented, so a condition or a function may keep it from running.
    Setting = Struct.new(:name, :value, :origin, :loose)

    LISTS = ["LD_LIBRARY_PATH", "LD_PRELOAD"].freeze
    NAMES = [*LISTS, "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "TF_MIN_GPU_MULTIPROCESSOR_COUNT"].freeze
    PROFILES = { "bash" => [".profile", ".bash_profile", ".bashrc"],
                 "zsh"  => [".zshenv", ".zprofile", ".zshrc"] }.freeze
    ASSIGNMENT = /\A(\s*)(?:export\s+)?(\w+)=((?:"[^"]*"|'[^']*'|[^\s;"'])*)\s*(?:[;#]|\z)/.freeze

    def initialize(env:, root: "/", parent: Process.ppid)
      @env = env
      @root = root
      @parent = parent
    end

    # Every place that sets the variable, the strongest first. HOMEBREW_TFGPU_<NAME> is final.
    def settings(name)
      stated = @env["HOMEBREW_TFGPU_#{name}"]
      return [Setting.new(name, stated, "HOMEBREW_TFGPU_#{name}")] if stated

      inherited = @env[name] || caller_variables[name]
      [*([Setting.new(name, inherited, name)] if inherited), *profile_settings.select { |s| s.name == name }.reverse]
    end

    # The variables to run a program with.
    def to_h
      NAMES.to_h do |name|
        values = settings(name).reject(&:loose).map(&:value)
        next [name, values.first] unless LISTS.include?(name) && values.any?

        [name, values.flat_map { |value| value.split(":") }.reject(&:empty?).uniq.join(":")]
      end.compact
    end

    private

    # Those that the nearest process outside Homebrew was started with: a batch job, a container, a script.
    def caller_variables
      @caller_variables ||= begin
        process = @parent
        process = proc_file(process, "status")[/^PPid:\s*(\d+)/, 1] while environ(process).key?("HOMEBREW_LIBRARY")
        environ(process)
      end
    end

    def environ(process)
      proc_file(process, "environ").split("\0").to_h { |entry| entry.partition("=").values_at(0, 2) }
    end

    def proc_file(process, name)
      read(File.join(@root, "proc", process.to_s, name))
    end

    # Plain assignments only. The profiles are read and never run.
    def profile_settings
      @profile_settings ||= begin
        home = @env["HOME"].to_s.dup.force_encoding("UTF-8")
        known = { "HOME" => home }
        profiles = PROFILES.fetch(File.basename(@env["SHELL"].to_s)) { PROFILES.values.flatten }
        (home.empty? || !home.valid_encoding?) ? [] : profiles.flat_map { |name| assignments(home, name, known) }
      end
    end

    def assignments(home, profile, known)
      read(File.join(home, profile)).each_line.with_index(1).map do |line, number|
        indent, name, text = line.match(ASSIGNMENT)&.captures
        next if name.nil? || text.match?(/\$\(|`|\0/)

        value = expand(text, known.merge(name => ""))
        value = value.split(":").grep_v(/\$/).join(":") if LISTS.include?(name)
        next if value.include?("$")

        known[name] = value unless LISTS.include?(name)
        Setting.new(name, value, "#{name} in ~/#{profile}, line #{number}", !indent.empty?)
      end.compact
    end

    # A variable that is not known here stays as it is written.
    def expand(text, known)
      plain = text.delete("\"'").gsub(/\$\{\w+:\+:?\$\{?\w+\}?:?\}/, "").gsub(/(?<=\A|:)~/, "${HOME}")
      plain.gsub(/\$\{(\w+)\}|\$(\w+)/) { |word| known.fetch(word.delete("${}"), word) }
    end

    def read(file)
      File.binread(file, 1 << 20).to_s.dup.force_encoding("UTF-8").scrub.delete_prefix("\uFEFF")
    rescue SystemCallError
      ""
    end
  end
end
