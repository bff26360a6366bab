# frozen_string_literal: true

require_relative "../helper"
require "tfgpu/machine/detection"
require "tfgpu/doctor/doctor"
require "tfgpu/doctor/outcome"

class DoctorMachineTest < Minitest::Test
  Keg = Struct.new(:formula, :path, :plan) { define_method(:usable?) { true } }
  GTX_1080 = "NVIDIA GeForce GTX 1080, 6.1, 535.183.01\n"
  PLAN = { "cuda" => "12.5", "capabilities" => ["6.1"], "driver" => "535.183.01", "oldest_driver" => "525.60.13",
           "libraries" => ["libcudnn.so.9"] }.freeze

  def setup
    @root = File.realpath(Dir.mktmpdir)
    @kegs = -> { [Keg.new("tensorflow-gpu", "#{@root}/keg", PLAN)] }
    @env = { "HOME" => "#{@root}/home" }
  end

  def teardown
    FileUtils.rm_rf(@root)
  end

  def test_an_unchanged_machine_is_healthy
    assert_predicate examine, :healthy?
    assert_empty examine.notes
  end

  def test_no_card_is_a_fault_and_no_keg_only_a_note
    assert_equal ["no-gpu"], ids(examine("nothing"))
    @kegs = -> { [] }
    assert_predicate examine, :healthy?
    assert_match(/No TensorFlow of this tap/, examine.notes.join)
  end

  def test_a_card_without_a_driver_is_told_its_last_driver
    report = examine("01:00.0 3D controller: NVIDIA Corporation GK210GL [Tesla K80]")
    assert_equal ["driver-not-loaded", "card-changed"], ids(report)
    assert_includes report.notes, "The last driver for Kepler cards is 470."
  end

  def test_a_mismatch_is_named_alone
    assert_equal ["driver-mismatch"], ids(examine("Failed to initialize NVML: Driver/library version mismatch"))
  end

  def test_a_new_card_names_the_formula_to_reinstall
    @kegs = -> { [Keg.new("libtensorflow@2.14", "#{@root}/keg", PLAN)] }
    cause = examine("NVIDIA GeForce RTX 5090, 12.0, 580.95.05").causes.first
    assert_equal "card-changed", cause.id
    assert_includes cause.fix, "brew reinstall libtensorflow@2.14 --with-cc=auto"
  end

  def test_a_second_card_is_only_a_note
    report = examine("#{GTX_1080}NVIDIA L4, 8.9, 535.183.01")
    assert_predicate report, :healthy?
    assert_match(/NVIDIA L4 is 8.9/, report.notes.join)
  end

  def test_a_changed_driver_is_a_fault_only_below_the_oldest
    assert_equal ["driver-too-old"], ids(examine("NVIDIA GeForce GTX 1080, 6.1, 525.60.11"))
    newer = examine("NVIDIA GeForce GTX 1080, 6.1, 525.105.17")
    assert_predicate newer, :healthy?
    assert_match(/was 535.183.01/, newer.notes.join)
  end

  def test_a_keg_without_cuda_fits_any_card
    @kegs = -> { [Keg.new("libtensorflow", "#{@root}/keg", { "cuda" => nil, "capabilities" => [] })] }
    assert_predicate examine, :healthy?
  end

  def test_a_damaged_keg_is_a_finding
    @kegs = -> { raise TFGPU::Error, "plan.json is not JSON" }
    assert_equal [["damaged-install", ["plan.json is not JSON"]]], findings
  end

  def test_a_changed_file_of_a_keg_is_named
    write "keg/lib/libcudnn.so.9", "zeros"
    write "keg/tfgpu-files.json", JSON.generate("format" => 1, "files" => { "lib/libcudnn.so.9" => "0" * 64 })
    assert_equal ["changed-file"], ids(examine)
    assert_includes findings.join, "lib/libcudnn.so.9 has changed"
  end

  def test_an_environment_is_examined_in_place_of_the_kegs
    @kegs = -> { flunk "the kegs are not in use" }
    facts = { "stack" => "2.22.0-cuda12.5" }
    whole = TFGPU::Outcome.new(facts: facts, lines: ["env"], faults: [])
    assert_predicate examine("NVIDIA L4, 8.9, 580.95.05", environment: whole), :healthy?
    ["Tesla K80, 3.7, 470.256.02", "NVIDIA L4, 8.9, 470.256.02"].each do |machine|
      assert_equal ["environment-changed"], ids(examine(machine, environment: whole))
    end
    foreign = TFGPU::Outcome.new(facts: {}, lines: ["env"], faults: ["libcudnn.so.9 is missing"])
    assert_match(/brew tfgpu export.*uv add/, examine(environment: foreign).causes.first.fix)
  end

  def test_a_library_path_is_seen_in_the_calling_process
    write "cuda/libcudnn.so.9"
    write "proc/7/environ", "A=\xFF\0LD_LIBRARY_PATH=/nowhere:#{@root}/cuda\0"
    assert_equal [["library-shadowed", ["#{@root}/cuda/libcudnn.so.9 comes before the keg's copy " \
                                        "(through LD_LIBRARY_PATH)."]]], findings
  end

  def test_a_library_path_is_seen_in_a_profile_with_its_line
    write "home/cuda/libcudnn.so.9"
    write "home/.bashrc", "# export LD_LIBRARY_PATH=~/cuda\n"
    assert_predicate examine, :healthy?
    write "home/.bashrc", "\nexport LD_LIBRARY_PATH=\"$HOME/cuda${LD_LIBRARY_PATH:+:${LD_LIBRARY_PATH}}\"\n"
    assert_match(%r{~/.bashrc, line 2}, findings.join)
  end

  def test_a_preloaded_library_shadows
    write "libcudnn.so.9.1.0"
    write "etc/ld.so.preload", "#{@root}/libcudnn.so.9.1.0\n"
    assert_equal ["library-shadowed"], ids(examine)
  end

  def test_the_kegs_own_folder_and_another_soname_shadow_nothing
    write "keg/lib/libcudnn.so.9"
    write "cuda/libcudnn.so.8"
    @env["HOMEBREW_TFGPU_LD_LIBRARY_PATH"] = "#{@root}/keg/lib:#{@root}/cuda"
    assert_predicate examine, :healthy?
  end

  def test_a_stub_in_the_loaders_cache_shadows_the_driver
    write "sbin/ldconfig", "#!/bin/sh\necho '\tlibcuda.so.1 (libc6,x86-64) => /opt/cuda/lib64/stubs/libcuda.so.1'"
    File.chmod(0o755, "#{@root}/sbin/ldconfig")
    assert_equal ["library-shadowed"], ids(examine)
  end

  def test_cuda_needs_the_uvm_device_or_the_tool_that_makes_it
    write "dev/nvidiactl"
    assert_equal ["driver-not-loaded"], ids(examine)
    write "usr/bin/nvidia-modprobe"
    assert_predicate examine, :healthy?
  end

  def test_a_mac_needs_nvidias_cuda_driver
    mac = "Chipset Model: NVIDIA GeForce GTX 1080\n"
    assert_equal ["macos-driver-missing"], ids(examine(mac, macos: true))
    write "usr/local/cuda/lib/libcuda.dylib"
    assert_predicate examine(mac, macos: true), :healthy?
  end

  private

  def examine(machine = GTX_1080, macos: false, **options)
    TFGPU::Doctor.of_machine(detection: TFGPU::Detection.of_text(machine), kegs: @kegs, root: @root, macos: macos,
                             loader: TFGPU::Doctor::Loader.new(env: @env, root: @root, parent: 7), **options)
  end

  def ids(report)
    report.causes.map(&:id)
  end

  def findings
    examine.causes.map { |cause| [cause.id, cause.evidence] }
  end

  def write(path, content = "")
    FileUtils.mkdir_p(File.dirname("#{@root}/#{path}"))
    File.binwrite("#{@root}/#{path}", content)
  end
end
