# frozen_string_literal: true

require_relative "../helper"
require "tfgpu/homebrew/julia"

class LibraryJuliaTest < Minitest::Test
  def caveats(release, os: "linux", library: "/opt/x/lib/libtensorflow.so")
    offers = { linux: { release: "1.13", package: "0.12.0" },
               macos: { release: "1.1", package: "0.6.4" } }
    TFGPU::Julia.new(oldest: "1.0", too_new: "2.4", offers: offers)
                .caveats(release, os: os, tap: "org/tfgpu", library: library)
  end

  def test_the_release_for_julia_gives_the_lines_for_the_library_and_for_gradients
    assert_includes caveats("1.13.1"), 'ENV["LIBTENSORFLOW"] = "/opt/x/lib/libtensorflow.so"'
    assert_includes caveats("1.13.1"), "brew install org/tfgpu/tensorflow-gpu@1.13\n"
    assert_includes caveats("1.13.1"), 'ENV["PYTHON"] = "/opt/tensorflow-gpu@1.13/bin/tf-python"'
    refute_includes caveats("1.13.1"), "brew install org/tfgpu/libtensorflow"
  end

  def test_a_release_that_may_work_also_names_the_right_one
    assert_match %r{LIBTENSORFLOW.*brew install org/tfgpu/libtensorflow@1\.13}m, caveats("2.3.4")
  end

  def test_from_2_4_and_before_1_0_it_says_that_julia_cannot_use_it
    ["2.4.0", "2.22.0", "0.9.0"].each do |release|
      assert_includes caveats(release), "TensorFlow.jl cannot use this release"
      refute_includes caveats(release), "LIBTENSORFLOW"
    end
    assert_includes caveats("0.9.0", os: "macos"), "libtensorflow@1.1"
  end

  def test_a_path_stays_text_in_julia
    assert_includes caveats("1.13.1", library: '/a$b"c'), '= "/a\$b\"c"'
  end
end
