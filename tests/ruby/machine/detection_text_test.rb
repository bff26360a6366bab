# frozen_string_literal: true

require_relative "../helper"
require_relative "../../samples/forms"
require "stringio"
require "tfgpu/cli/detect"

class DetectionTextTest < Minitest::Test
  PasteForms.each_sample("machines") do |file, text, expected|
    define_method("test_#{file}_in_every_form") do
      PasteForms::FORMS.each do |form, change|
        assert_equal expected, read(PasteForms.saved(change.call(text))).to_h.slice(*expected.keys), form
      end
    end
  end

  {
    "lspci -n"                => ["01:00.0 0300: 10de:1b80 (rev a1)\n01:00.1 0403: 10de:10f0 (rev a1)", ["6.1"]],
    "lspci -mm"               => ['01:00.0 "3D controller" "NVIDIA Corporation" "GM108M [GeForce MX130]"', ["5.0"]],
    "lspci with an old list"  => ["65:00.0 3D controller: NVIDIA Corporation Device 2330 (rev a1)", ["9.0"]],
    "lspci without a chip"    => ["01:00.0 VGA compatible controller: NVIDIA Corporation GeForce GTX 970", ["5.2"]],
    "an audio function alone" => ["01:00.1 Audio device: NVIDIA Corporation GM107 Audio [GeForce 940MX]", []],
    "a subsystem line"        => ["\tSubsystem: NVIDIA Corporation GM204 [GeForce GTX 970]", []],
    "a card before Fermi"     => ["01:00.0 VGA compatible controller: NVIDIA Corporation GT218 [GeForce 210]", []],
    "lshw"                    => ["  product: GK107M [GeForce GT 750M]\n  vendor: NVIDIA Corporation\n  " \
                                  "physical id: 0\n  bus info: pci@0000:01:00.0", ["3.0"]],
    "columns in any order"    => ["535.54.03, 15360 MiB, 0, Tesla T4", ["7.5"]],
    "a query in the prompt"   => ["$ nvidia-smi --query-gpu=compute_cap --format=csv,noheader\n8.6\n", ["8.6"]],
    "a name alone"            => ["Tesla P100-PCIE-16GB\n", ["6.0"]],
    "a card of the future"    => ["NVIDIA Z900, 14.0, 700.10", ["14.0"]],
    "a card with no name yet" => ["Graphics Device, 8.6, 460.32.03", ["8.6"]],
    "a version list"          => ["Python, 3.9\nCUDA, 11.2\nTF2, 2.4\nNVIDIA CUDA Toolkit, 11.8", []],
    "nvidia-smi on Windows"   => ["|   0  NVIDIA GeForce RTX 3060 ...  WDDM  |   00000000:01:00.0  On |", ["8.6"]],
    "XLA's log"               => ["StreamExecutor device (0): Tesla K80, Compute Capability 3.7", ["3.7"]],
    "TensorFlow 2.3"          => ["pciBusID: 0000:01:00.0 name: GeForce 940MX computeCapability: 5.0", ["5.0"]],
    "get_device_details"      => ["{'compute_capability': (8, 9), 'device_name': 'NVIDIA L4'}", ["8.9"]],
  }.each do |kind, (text, capabilities)|
    define_method("test_reads_#{kind}") { assert_equal capabilities, read(text).capabilities }
  end

  {
    "wsl2" => ["OS: Linux-5.15.133.1-microsoft-standard-WSL2-x86_64", "### OS platform and distribution\n\nWSL2",
               "| NVIDIA-SMI 550.54.10      Driver Version: 551.61      CUDA Version: 12.4 |", "Ubuntu 22.04 on WSL"],
    "vgpu" => ["GPU 0: GRID A100D-1-10C (UUID: GPU-1)", "NVIDIA L40S-48Q, 8.9, 550.90.07",
               "Product Name  : NVIDIA A16\n  Virtualization Mode   : VGPU"],
    nil    => ["GPU 0: NVIDIA A100-SXM4-40GB (UUID: GPU-1)", "Virtualization Mode   : Pass-Through",
               "Virtualization Mode   : Host VGPU", "Please use WSL2 or the TensorFlow-DirectML plugin.",
               "| NVIDIA-SMI 551.61      Driver Version: 551.61      CUDA Version: 12.4 |"],
  }.each do |kind, texts|
    define_method("test_virtual_is_#{kind.inspect}") do
      texts.each { |text| assert_equal [kind], [read(text).virtual], text }
    end
  end

  # A text, the capability of each card, and the driver.
  [
    ["   .osso.   GPU: NVIDIA GeForce GT 520\n   -+ss+-    GPU Driver: NVIDIA 390.157", "2.1", "390.157"],
    ["GPU: NVIDIA GeForce RTX 2060 Rev. A\nGPU: NVIDIA GeForce RTX 2060 Rev. A\nGPU: Intel UHD 630", "7.5 7.5"],
    ["Device-1: NVIDIA GP104 [GeForce GTX 1080] vendor: ASUSTeK driver: nvidia v: 430.40\n" \
     "OpenGL: renderer: GeForce GTX 1080/PCIe/SSE2 v: 4.6.0 NVIDIA 430.40", "6.1", "430.40"],
    ["OpenGL renderer string: Quadro P2000/PCIe/SSE2\nOpenGL version string: 4.6.0 NVIDIA 550.120", "6.1", "550.120"],
    ["deviceName = NVIDIA RTX A4000\ndriverInfo = 535.183.01", "8.6", "535.183.01"],
    ["[0] Tesla V100-PCIE-32GB | 30'C\n[1] Tesla V100-PCIE-32GB | 31'C\n" * 3, "7.0 7.0"],
    ["GPU models and configuration: \nGPU 0: NVIDIA H100 NVL\nGPU 1: NVIDIA H100 NVL\nGPU 2: NVIDIA L4",
     "9.0 9.0 8.9"],
    ["name\nTesla T4\nTesla T4\n", "7.5 7.5"],
    ["- GPU model and memory: 2xRTX 3080", "8.6 8.6"],
    ["- **GPU model and memory**: RTX Geforce 2080, driver 410.57", "7.5", "410.57"],
    ["### GPU model and memory\n\nAsus 3060 12GB\n", "8.6"],
    ["### GPU model and memory\n\nT4\n", "7.5"],
    ["NVIDIA RTX 3060 and GTX 780", "8.6 3.5"],
    ["I have a GTX 1080/970 rig. The GTX 1080 is fine.", "6.1 5.2"],
    ["I bought an RTX 3050 a week ago; before that it ran on an A100.", "8.6 8.0"],
    ["My GTX 780 works, but my laptop does not.", "3.5"],
    ["\u663E\u5361\u662FA100\uFF0Ccuda=10.0.130", "8.0"],
    ["nvidia.com/gpu.product=NVIDIA-A100-SXM4-40GB", "8.0"],
    ["PCI\\VEN_10DE&DEV_2484&SUBSYS_146B10DE", "8.6"],
    ["(--) PCI:*(1@0:0:0) 10de:1c82:1462:8c96 rev 161", "6.1"],
    ["pci:v000010DEd00001287sv00001043\nThe box says GeForce GT 730.", "3.5"],
    ["10:00:01 Using GPU: Tesla K80\n10:00:02 Using GPU: Tesla K80", "3.7"],
    ["An RTX 4090 needs driver 525.60.13 or newer.", "8.9"],
    ["ii  nvidia-driver-535  535.183.01-0ubuntu1\nsudo apt install nvidia-470 # NVIDIA 580", ""],
    ["me@titan:~/rtx3090$ ./run --init Xavier --penalty L2 --grid 510\nGPU: 1080 images/s", ""],
    ["GPU: Apple M4\nGPU: AMD Radeon RX 580\nCPU: AMD A10\nGPU model (e.g., GTX 1080): N/A", ""],
  ].each_with_index do |(text, cards, driver), index|
    define_method("test_any_text_#{index}") do
      found = read(text)
      assert_equal [cards, driver], [found.gpus.flat_map(&:capabilities).join(" "), found.driver], text
    end
  end

  def test_a_mention_completes_a_cut_off_name_but_adds_no_card_to_a_tools_list
    detection = read("#{sample("smi-470-name-cut-off")}It is an RTX 3060. It worked on my old GTX 970.")
    assert_equal [["RTX 3060"], ["8.6"]], [detection.gpus.map(&:name), detection.capabilities]
    assert_match(/also names GTX 970/, detection.notes.join)
  end

  def test_every_sample_of_one_card_counts_it_once
    %w[collect-env-v100 gpustat-a10g inxi-laptop-gtx1660ti tf-template-a2 ubuntu-drivers-gtx650ti].each do |name|
      assert_equal 1, read(sample(name)).gpus.size, name
    end
    PasteForms.each_sample("machines") { |file, text, _| assert_empty read(text).notes.grep(/also names/), file }
  end

  def test_a_card_of_an_arm_system_is_not_planned_for
    said = detect("--from", "-", input: "NVIDIA GH200 480GB, 9.0, 550.90.07").last
    assert_match(/compute capability 9.0.*GH200 is not served: it is an Arm system/m, said)
    refute_includes said, "Next:"
    assert_nil read(sample("smi-610-b200")).arm
  end

  def test_no_control_character_reaches_the_terminal
    controls = [*0..8, *11..31, *127..159, 0x202E].pack("U*").chars + ["\e]0;x\a", "\e[2J", "\eP"]
    controls.each do |control|
      said = detect("--from", "-",
                    input: "GPU 0: Tesla T4 #{control} 16GB (UUID: GPU-1)\nGPU 1: Z9#{control} (UUID: 2)")
      refute_match(/[\p{Cc}\p{Cf}&&[^\n]]/, said.last)
    end
  end

  def test_a_virtual_gpus_licence_is_not_a_card
    text = "Product Name  : GRID T4-8C\nvGPU Software Licensed Product\nProduct Name  : NVIDIA Virtual Compute Server"
    assert_equal ["GRID T4-8C"], read(text).gpus.map(&:name)
  end

  def test_lspci_settles_an_ambiguous_name_and_the_card_counts_once
    detection = read(sample("smi-390-gt730") + sample("lspci-gt730-fermi"))
    assert_equal [["GeForce GT 730", ["2.1"], 1999, nil]], detection.gpus.map(&:to_a)
    refute_predicate detection, :ambiguous?
  end

  def test_a_later_driver_rules_out_a_chip_that_it_dropped
    assert_equal ["5.0"], read(sample("proc-information-gtx860m") + sample("proc-version-proprietary")).capabilities
  end

  def test_equal_cards_are_counted_but_a_repeated_table_is_not
    assert_equal 2, read(sample("smi-470-k80") * 3).gpus.size
    assert_equal 2, read(sample("query-csv-header-h100")).gpus.size
    assert_equal 2, read(sample("query-csv-two-h100-padded")).gpus.size
    assert_equal 1, read(sample("smi-list-a100-mig")).gpus.size
  end

  def test_tensorflows_spelling_of_the_driver_is_undone
    assert_equal "450.203.08", read("Possibly insufficient driver version: 450.203.8").driver
    log = "libcuda reported version is: 375.66.0\nkernel reported version is: 384.130.0"
    assert_equal "384.130", read(log).driver
  end

  def test_a_power_reading_is_not_a_driver
    assert_nil read("name, power.draw [W]\nNVIDIA H100 PCIe, 312.45").driver
  end

  def test_a_cut_off_name_says_what_to_run
    assert_match(/nvidia-smi -q/, read(sample("smi-470-name-cut-off")).notes.join)
  end

  def test_an_endless_list_is_cut_short_and_says_so
    detection = read(Array.new(900) { |index| "GPU #{index}: Tesla T4 (UUID: x)\n" }.join)
    assert_equal 256, detection.gpus.size
    assert_match(/too many GPUs/, detection.notes.join)
  end

  def test_garbled_text_gives_well_formed_answers
    random = Random.new(1)
    300.times do
      answer = JSON.parse(JSON.generate(read(PasteForms.garbled("machines", random)).to_h))
      assert_empty answer["capabilities"].grep_v(/\A\d{1,2}\.\d\z/)
    end
  end

  def test_the_command_prints_json_or_a_summary
    code, out = detect("--from", "-", "--json", input: sample("smi-535-two-cards"))
    assert_equal [0, ["5.2", "8.6"], "535.183.01"], [code, *JSON.parse(out).values_at("capabilities", "driver")]
    _, out = detect("--from", "-", input: sample("smi-535-two-cards"))
    assert_includes out, "GPU 1: NVIDIA GeForce GTX 970, compute capability 5.2, 4096 MiB"
    assert_includes out, "plan --with-cc=5.2,8.6 --driver 535.183.01\n"
    assert_match(/--driver [\d.]+ --virtual wsl2$/, detect("--from", "-", input: sample("smi-535-wsl2-rtx4070")).last)
  end

  def test_the_command_suggests_nothing_for_an_ambiguous_name
    refute_includes detect("--from", "-", input: sample("smi-390-gt730")).last, "--with-cc"
  end

  def test_the_command_exits_2_for_a_missing_file
    assert_equal 2, detect("--from", "/no/such/file").first
  end

  private

  def read(text)
    TFGPU::Detection.of_text(text)
  end

  def sample(name)
    File.read("#{PasteForms::SAMPLES}/machines/#{name}.txt")
  end

  def detect(*argv, input: "")
    out = StringIO.new
    [TFGPU::Commands::Detect.new(stdin: StringIO.new(input), out: out, err: StringIO.new).run(argv), out.string]
  end
end
