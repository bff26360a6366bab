# frozen_string_literal: true

require_relative "../support/version"

module TFGPU
  # What libtensorflow's caveats tell a user of TensorFlow.jl.
  class Julia
    # `offers` maps a system to its `release` of TensorFlow, and the `package` version that was written for it.
    def initialize(oldest:, too_new:, offers:)
      @oldest = oldest
      @too_new = too_new
      @offers = offers
    end

    # `library` is the file in the formula's opt prefix.
    def caveats(release, os:, tap:, library:)
      offer = @offers.fetch(os.to_sym)
      written = "TensorFlow.jl #{offer[:package]} was written for"
      other = "#{written} #{offer[:release]}:\n  brew install #{tap}/libtensorflow@#{offer[:release]}"
      if (cause = objection(release))
        return "TensorFlow.jl cannot use this release: #{cause}.\n#{other}"
      end

      python = "tensorflow-gpu@#{offer[:release]}"
      <<~TEXT.chomp
        For Julia, put this in ~/.julia/config/startup.jl, or run it before `using TensorFlow`:
          ENV["LIBTENSORFLOW"] = #{quoted(library)}
        TensorFlow.jl computes gradients in Python, so it also needs a 1.x Python TensorFlow:
          brew install #{tap}/#{python}
        Then run this once in Julia, before you add TensorFlow.jl:
          ENV["PYTHON"] = #{quoted(File.expand_path("../../../#{python}/bin/tf-python", library))}
          using Pkg; Pkg.add("PyCall"); Pkg.build("PyCall")
        #{(Version[release].series == offer[:release]) ? "#{written} this release." : other}
      TEXT
    end

    private

    def quoted(path)
      "\"#{path.to_s.gsub(/["\\$]/) { |sign| "\\#{sign}" }}\""
    end

    def objection(release)
      return "it needs #{@oldest} or newer" if Version[release] < @oldest

      "it calls C functions that left in #{@too_new}" unless Version[release] < @too_new
    end
  end
end
