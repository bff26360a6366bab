# frozen_string_literal: true

require_relative "../helper"
require "tfgpu/machine/detection"

# Every machine here is a stand-in: a folder for /, and shell scripts for the tools.
class DetectionMachineTest < Minitest::Test
  SAMPLES = File.expand_path("../../samples/machines", __dir__)

  def setup
    @root = Dir.mktmpdir("machine [1] ")
  end

  def teardown
    FileUtils.rm_rf(@root)
  end

  def test_a_current_nvidia_smi_tells_everything
    tool "bin/nvidia-smi", "echo 'NVIDIA GeForce RTX 3090, 8.6, 535.183.01, 0x220410DE, 00000000:01:00.0, 24576 MiB'"
    gpu = { "name" => "NVIDIA GeForce RTX 3090", "capabilities" => ["8.6"], "memory_mb" => 24576,
            "pci_id" => "10de:2204" }
    assert_equal({ "gpus" => [gpu], "capabilities" => ["8.6"], "driver" => "535.183.01", "ambiguous" => false,
                   "wsl" => false, "virtual" => nil, "notes" => [] }, detect.to_h)
  end

  def test_driver_470_refuses_compute_cap_and_the_id_settles_the_name
    tool "bin/nvidia-smi", <<~SH
      case "$*" in *compute_cap*) cat "#{SAMPLES}/query-csv-470-refused.txt"; exit 2;; esac
      echo 'NVIDIA GeForce GT 730, 470.256.02, 0x128710DE, 00000000:01:00.0, [Insufficient Permissions]'
    SH
    assert_equal [["3.5"], "470.256.02", []], facts(detect)
  end

  def test_an_nvidia_smi_that_only_prints_its_table_is_completed_from_the_bus
    tool "bin/nvidia-smi", "[ $# = 0 ] || exit 2; cat '#{SAMPLES}/smi-470-name-cut-off.txt'"
    pci "0000:01:00.0", "0x2504", owner: "nvidia"
    assert_equal [["8.6"], "470.141.03", []], facts(detect)
  end

  def test_without_a_driver_only_nvidias_display_functions_count
    pci "0000:00:02.0", "0x1b80", vendor: "0x8086"
    pci "0000:01:00.0", "0x1380", kind: "0x030200"
    pci "0000:02:00.1", "0x2684", kind: "0x040300"
    assert_equal [["5.0"], nil, ["No NVIDIA driver is loaded."]], facts(detect)
  end

  def test_nouveau_is_named
    tool "bin/nvidia-smi", "cat '#{SAMPLES}/smi-no-driver.txt'; exit 9"
    pci "0000:01:00.0", "0x0fe9", owner: "nouveau"
    assert_equal [["3.0"], nil, ["The card is held by nouveau, which has no CUDA."]], facts(detect)
  end

  def test_during_a_mismatch_the_loaded_module_is_the_driver
    tool "bin/nvidia-smi", "cat '#{SAMPLES}/smi-version-mismatch.txt'; exit 18"
    copy "proc/driver/nvidia/version", "proc-version-proprietary"
    copy "proc/driver/nvidia/gpus/0000:01:00.0/information", "proc-information-gtx860m"
    pci "0000:01:00.0", "0x1392", owner: "nvidia"
    detection = detect
    assert_equal [["GeForce GTX 860M", ["5.0"], nil, "10de:1392"]], detection.gpus.map(&:to_a)
    assert_equal ["550.90.07", ["driver-mismatch"]], [detection.driver, detection.faults.keys]
  end

  def test_a_hung_nvidia_smi_is_asked_once_and_the_bus_answers
    tool "bin/nvidia-smi", "echo asked >> '#{@root}/calls'; sleep 600"
    pci "0000:01:00.0", "0x102d", owner: "nvidia"
    assert_equal [["3.7"], nil, ["nvidia-smi gave no answer in 0.5 seconds."]], facts(detect(timeout: 0.5))
    assert_operator Dir.glob("calls", base: @root).sum { |file| File.readlines("#{@root}/#{file}").size }, :<=, 1
  end

  def test_a_card_that_the_driver_does_not_offer_is_left_out
    tool "bin/nvidia-smi", "echo 'NVIDIA GeForce RTX 3090, 8.6, 535.183.01, 0x220410DE, 00000000:1B:00.0, 24576 MiB'"
    pci "0000:01:00.0", "0x128b"
    pci "0000:1b:00.0", "0x2204", owner: "nvidia"
    detection = detect
    assert_equal ["8.6"], detection.capabilities
    assert_match(/GK208 \[10de:128b\] is on the PCI bus/, detection.notes.join)
  end

  def test_blackwell_under_the_closed_module_is_a_fault
    pci "0000:01:00.0", "0x2b85", owner: "nvidia"
    copy "proc/driver/nvidia/version", "proc-version-proprietary"
    assert_match(/open kernel module/, detect.faults["driver-not-loaded"])
    copy "proc/driver/nvidia/version", "proc-version-open"
    assert_empty detect.faults
  end

  def test_wsl_keeps_nvidia_smi_off_the_path
    write "proc/sys/kernel/osrelease", "5.15.167.4-microsoft-standard-WSL2\n"
    tool "usr/lib/wsl/lib/nvidia-smi", "cat '#{SAMPLES}/query-csv-noheader-wsl2-two-cards.txt'"
    assert_equal [["6.1", "12.0"], "581.29", []], facts(detect)
    assert_equal [true, "wsl2"], detect.to_h.values_at("wsl", "virtual")
  end

  def test_a_guests_share_of_a_card_is_a_virtual_gpu
    tool "bin/nvidia-smi", "echo 'NVIDIA A10-4Q, 8.6, 535.161.08, 0x223610DE, 00000002:00:00.0, 4096 MiB'"
    assert_equal [["8.6"], false, "vgpu"], detect.to_h.values_at("capabilities", "wsl", "virtual")
  end

  def test_a_mac_is_asked_through_system_profiler
    tool "usr/sbin/system_profiler", "[ \"$1\" = SPDisplaysDataType ] && cat '#{SAMPLES}/mac-gt750m.txt'"
    assert_equal [["3.0"], nil, []], facts(detect)
  end

  def test_a_jetson_is_known_by_its_board
    write "proc/device-tree/model", "NVIDIA Jetson Nano Developer Kit\0"
    assert_equal ["5.3"], detect.capabilities
  end

  def test_a_broken_machine_has_no_cards_and_raises_nothing
    tool "bin/nvidia-smi", "printf '\\377\\376\\375'; kill -9 $$"
    write "sys/bus/pci/devices/0000:01:00.0/vendor/is-a-folder", ""
    write "proc/driver/nvidia/version", ""
    assert_equal [[], nil, []], facts(detect)
    assert_empty TFGPU::Detection.of_machine(path: nil, root: "#{@root}/nowhere").gpus
  end

  def test_the_driver_library_answers_where_there_is_no_nvidia_smi
    skip "this Ruby has no fiddle" unless system(RbConfig.ruby, "-rfiddle", "-e", "", err: File::NULL)
    write "cuda.c", <<~C
      #include <stdlib.h>
      #include <string.h>
      int cuInit(int flags) { return getenv("CUDA_VISIBLE_DEVICES") ? 100 : 0; }
      int cuDeviceGetCount(int *count) { *count = 1; return 0; }
      int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return 0; }
      int cuDeviceGetName(char *name, int size, int device) { strncpy(name, "Graphics Device", size); return 0; }
      int cuDeviceGetAttribute(int *value, int key, int device) { *value = key == 75 ? 7 : key == 76 ? 5 : 0; return 0; }
    C
    skip "no C compiler" unless system("cc", "-shared", "-fPIC", "-o", "#{@root}/libcuda.so.1", "#{@root}/cuda.c")
    ENV["CUDA_VISIBLE_DEVICES"] = ""
    assert_equal [["Graphics Device", ["7.5"], nil, nil]], detect(libcuda: "#{@root}/libcuda.so.1").gpus.map(&:to_a)
  ensure
    ENV.delete("CUDA_VISIBLE_DEVICES")
  end

  private

  def detect(**options)
    TFGPU::Detection.of_machine(path: "#{@root}/bin", root: @root, **options)
  end

  def facts(detection)
    [detection.capabilities, detection.driver, detection.notes]
  end

  def write(path, content)
    FileUtils.mkdir_p(File.dirname("#{@root}/#{path}"))
    File.write("#{@root}/#{path}", content)
  end

  def copy(path, sample)
    write path, File.read("#{SAMPLES}/#{sample}.txt")
  end

  def tool(path, script)
    write path, "#!/bin/sh\n#{script}\n"
    File.chmod(0o755, "#{@root}/#{path}")
  end

  def pci(address, device, vendor: "0x10de", kind: "0x030000", owner: nil)
    folder = "sys/bus/pci/devices/#{address}"
    { vendor: vendor, device: device, class: kind }.each { |file, value| write "#{folder}/#{file}", "#{value}\n" }
    File.symlink("../../../bus/pci/drivers/#{owner}", "#{@root}/#{folder}/driver") if owner
  end
end
