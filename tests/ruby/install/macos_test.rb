# frozen_string_literal: true

require_relative "../helper"
require_relative "../machines"
require "tfgpu/install/macos/checks"

# What the formulae decide on a made-up Mac. As it is made, it is a MacBook Pro on which everything
# is in place.
class MacOSTest < Minitest::Test
  include Machines

  PYTHON = "Library/Frameworks/Python.framework/Versions/3.6/bin/python3.6"
  TOOLKIT = "Developer/NVIDIA/CUDA-8.0"

  def root
    File.join(cellar, "root")
  end

  def says(program, text)
    FileUtils.mkdir_p(File.dirname(File.join(root, program)))
    File.write(File.join(root, program), "#!/bin/sh\necho '#{text}'\n", perm: 0o755)
  end

  def setup
    says "usr/bin/sw_vers", "10.12.6"
    says "usr/sbin/kextstat",
         "  151    0 0xffffff7f80c6f000 0x2000     0x2000     com.nvidia.CUDA (1.1.0) <4 1>"
    says "usr/bin/gcc", "Apple LLVM version 8.0.0 (clang-800.0.42.1)"
    says "usr/libexec/java_home", "#{root}/jdk"
    says PYTHON, "3.6"
    says "jdk/bin/javac", ""
    says "#{TOOLKIT}/lib/libcudart.8.0.dylib", ""
    says "usr/local/cuda/lib/libcuda.dylib", ""
  end

  def on_mac(options = "", name: "tensorflow-gpu", card: "GeForce GT 750M", env: {})
    facts = JSON.parse(JSON.generate(TFGPU.data("macos")))
    facts["driver"]["library"].prepend(root)
    facts["toolkits"].each_value { |toolkit| toolkit["folder"].prepend(root) }
    mac = TFGPU::Mac.new(root: root, env: env, facts: facts)
    computer = machine(nil, *card, os: "macos", mac: mac)
    decide("install #{name} #{options}", name: name, on: computer, env: env)
  end

  def stack(*arguments, **options)
    state = on_mac(*arguments, **options)
    assert_nil state.refusal
    state.plan.stack.to_h.values_at(:tensorflow, :route, :cuda, :cudnn)
  end

  def test_a_macbook_pro_gets_the_wheel
    assert_equal %w[1.1.0 wheel 8.0 5.1], stack
  end

  def test_install_from_source_takes_the_card_from_the_option_the_variable_or_the_machine
    plans = [on_mac("-s --with-cc=5.2", name: "libtensorflow"), on_mac("-s", name: "libtensorflow"),
             on_mac("-s", name: "libtensorflow", env: { "HOMEBREW_TFGPU_CC" => "6.1" })].map(&:plan)
    cards = plans.map { |plan| plan.facts["configure"]["TF_CUDA_COMPUTE_CAPABILITIES"] }
    assert_equal ["5.2", "3.0", "6.1"], cards
  end

  def test_cuda_7_5_gets_the_newest_release_for_each_cudnn
    says "Developer/NVIDIA/CUDA-7.5/lib/libcudart.7.5.dylib", ""
    says "usr/bin/gcc", "Apple LLVM version 7.0.2 (clang-700.1.81)"
    ["tensorflow-gpu", "libtensorflow"].each do |name|
      assert_equal %w[1.1.0 source 7.5 4], stack("-s --with-cuda=7.5", name: name)
      assert_equal %w[0.9.0 source 7.5 2], stack("-s --with-cudnn=2", name: name)
    end
    assert_match(/downloads may be gone/, on_mac("-s --with-cudnn=2").warnings.join)
    assert_empty on_mac("-s --with-cudnn=4").warnings
  end

  def test_a_clang_that_nvcc_rejects_is_refused_with_the_tools_and_the_command
    says "usr/bin/gcc", "Apple LLVM version 8.1.0 (clang-802.0.42)"
    switch = "sudo xcode-select --switch /Library/Developer/"
    assert_match(/clang 8\.1.*Command Line Tools 8\.2.*#{switch}/m,
                 on_mac("-s").refusal)
    assert_match(/Xcode 7\.2\.1/, on_mac("-s --with-cuda=7.5").refusal)
    assert_nil on_mac.refusal
    assert_nil on_mac("-s --without-cuda", name: "libtensorflow", card: nil).refusal
  end

  def test_a_real_gcc_in_apples_place_is_refused
    says "usr/bin/gcc", "gcc (Homebrew GCC 5.5.0) 5.5.0"
    assert_includes on_mac("-s").refusal, "/usr/bin/gcc is not Apple's clang"
  end

  def test_a_compile_needs_java
    FileUtils.rm_r(File.join(root, "jdk"))
    assert_includes on_mac("-s").refusal, "JDK 8"
  end

  def test_a_kernel_extension_that_is_not_loaded_is_refused_with_the_command
    says "usr/sbin/kextstat", ""
    assert_includes on_mac.refusal, "sudo kextload -b com.nvidia.CUDA"
  end

  def test_a_missing_driver_or_toolkit_names_the_cask
    FileUtils.rm_r(File.join(root, "usr/local/cuda"))
    assert_includes on_mac.refusal, "brew reinstall --cask org/tfgpu/nvidia-cuda@8.0"
    FileUtils.rm_r(File.join(root, TOOLKIT))
    assert_includes on_mac.refusal, "brew install --cask org/tfgpu/nvidia-cuda@8.0"
  end

  def test_a_cask_that_cannot_be_installed_here_is_not_advised
    assert_includes on_mac("-s --with-cuda=7.5").refusal, "installs on macOS 10.11 only"
  end

  def test_python_is_python_orgs_or_on_the_path_or_named
    FileUtils.rm(File.join(root, PYTHON))
    assert_match(/Python 3\.6 was not found.*python\.org.*HOMEBREW_TFGPU_PYTHON/, on_mac.refusal)
    says "own/python3.6", "3.6"
    says "own/python3", "3.9"
    assert_nil on_mac(env: { "HOMEBREW_PATH" => "/nowhere:#{root}/own" }).refusal
    assert_nil on_mac(env: { "HOMEBREW_TFGPU_PYTHON" => "#{root}/own/python3.6" }).refusal
    too_new = on_mac(env: { "HOMEBREW_TFGPU_PYTHON" => "#{root}/own/python3" })
    assert_includes too_new.refusal, "which is Python 3.9"
    missing = on_mac(env: { "HOMEBREW_TFGPU_PYTHON" => "/nowhere" })
    assert_includes missing.refusal, "which is no Python 3"
  end

  def test_apple_silicon_is_sent_to_metal
    says "usr/sbin/sysctl", "1"
    assert_includes on_mac(card: nil).refusal, "tensorflow-metal"
  end

  def test_a_later_macos_and_a_missing_card_are_both_named_with_what_to_use
    says "usr/bin/sw_vers", "10.14"
    assert_match(/no CUDA driver after 10\.13.*no NVIDIA card.*pip install tensorflow/m,
                 on_mac(card: nil).refusal)
    says "usr/bin/sw_vers", "10.9.5"
    assert_includes on_mac.refusal, "Upgrade it to 10.11 to 10.13"
  end
end
