# frozen_string_literal: true

require_relative "../support/version"

module TFGPU
  # What libtensorflow's caveats tell a user of TensorFlow.jl.
  class Julia
    # `offers` maps a system to its `release` of TensorFlow, and the `package` version for that.
    def initialize(oldest:, too_new:, offers:)
      @oldest = oldest
      @too_new = too_new
      @offers = offers
    end

    # `library` is the file in the formula's opt prefix.
    def caveats(release, os:, tap:, library:)
      offer = @offers.fetch(os.to_sym)
      advice = best_release(release, offer, tap)
      cause = objection(release)
      return "TensorFlow.jl cannot use this release: #{cause}.\n#{advice}" if cause

      python = "tensorflow-gpu@#{offer[:release]}"
      <<~TEXT.chomp
        For Julia, put this in ~/.julia/config/startup.jl, or run it before `using TensorFlow`:
          ENV["LIBTENSORFLOW"] = #{quoted(library)}
        TensorFlow.jl computes gradients in Python, so it also needs a 1.x Python TensorFlow:
          brew install #{tap}/#{python}
        Then run this once in Julia, before you add TensorFlow.jl:
          ENV["PYTHON"] = #{quoted(File.expand_path("../../../#{python}/bin/tf-python", library))}
          using Pkg; Pkg.add("PyCall"); Pkg.build("PyCall")
        #{advice}
      TEXT
    end

    private

    def best_release(release, offer, tap)
      package = "TensorFlow.jl #{offer[:package]}"
      series = offer[:release]
      return "#{package} was written for this release." if Version[release].series == series

      "#{package} was written for #{series}:\n  brew install #{tap}/libtensorflow@#{series}"
    end

    # Returns the path as a string literal of Julia.
    def quoted(path)
      escaped = path.to_s.gsub(/["\\$]/) { |sign| "\\#{sign}" }
      "\"#{escaped}\""
    end

    def objection(release)
      return "it needs #{@oldest} or newer" if Version[release] < @oldest

      "it calls C functions that left in #{@too_new}" unless Version[release] < @too_new
    end
  end
end
