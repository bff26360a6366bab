# frozen_string_literal: true

require_relative "../helper"
require "tfgpu/machine/cards"

class CardsTest < Minitest::Test
  PCI_IDS = [ENV["TFGPU_TEST_PCI_IDS"], "/usr/share/misc/pci.ids", "/usr/share/hwdata/pci.ids"].compact.freeze
  # NVIDIA's capabilities by code name, apart from the matrix. The first match counts.
  BY_CODE_NAME = {
    /\AGF1[01]0/ => "2.0", /\AGF1/ => "2.1", /\AGK10/ => "3.0", /\AGK210/ => "3.7", /\AGK[12]/ => "3.5",
    /\AGM10/ => "5.0", /\AGM20/ => "5.2", /\AGP100/ => "6.0", /\AGP10/ => "6.1", /\AGV100/ => "7.0",
    /\ATU1/ => "7.5", /\AGA100/ => "8.0", /\AGA10/ => "8.6", /\AAD10/ => "8.9", /\AGH100/ => "9.0",
    /\AGB10\d/ => "10.0", /\AGB110/ => "10.3", /\AGB20\d/ => "12.0"
  }.freeze

  {
    "2.0"         => ["GeForce GTX 580", "Quadro 6000", "Tesla C2075"],
    "3.0"         => ["GT 650M", "gt750m", "GTX 750M", "GTX 780M", "Quadro K2000", "GRID K520", "GK104"],
    "3.5"         => ["GTX 780", "GTX TITAN", "920M", "Tesla K40", "GT 710", "GT 720", "GeForce 910M", "Tesla K20Xm"],
    "3.7"         => ["k80", "Tesla K80"],
    "5.0"         => ["GTX 750 Ti", "GTX 750", "920MX", "MX110", "Quadro K2200", "Quadro K2200M", "GeForce 930A"],
    "5.2"         => ["GeForce GTX TITAN X", "Titan X Maxwell", "Quadro M4000M", "Tesla M40 24GB", "GRID M60-8Q"],
    "6.0"         => ["P100", "Tesla P100-SXM2-16GB"],
    "6.1"         => ["gtx1080ti", "1080 Ti", "GTX-1060 6GB", "TITAN X (Pascal)", "TITAN Xp", "GT 1030",
                      "GeForce GTX 1070 with Max-Q Design", "GeForce GTX 108...", "GeForce GTX 106\u2026"],
    "7.0"         => ["v100", "Tesla V100-SXM2...", "TITAN V", "GRID V100D-8Q"],
    "7.5"         => ["T4", "Quadro RTX 6000", "GTX 1660 Super", "TITAN RTX", "NVIDIA T1200 Laptop GPU"],
    "8.0"         => ["A100-SXM4-80GB", "NVIDIA A100 80G...", "A30"],
    "8.6"         => ["NVIDIA GeForce RTX 3090", "RTX A6000", "A10G", "ASUS ROG Strix RTX 3080 OC", "rtx3060laptop",
                      "NVIDIA\u00AE GeForce RTX\u2122 3070", "RTX 2050"],
    "8.7"         => ["Orin (nvgpu)", "NVIDIA Jetson Orin Nano Developer Kit"],
    "8.9"         => ["NVIDIA RTX 6000 Ada Generation", "L40S", "4090", "NVIDIA RTX 4000 SFF Ada ..."],
    "9.0"         => ["NVIDIA H100 80GB HBM3", "GH200 480GB"],
    "10.0"        => ["B200", "NVIDIA GB200"],
    "10.3"        => ["GB300"],
    "12.0"        => ["RTX 5090", "RTX PRO 6000", "NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition"],
    "12.1"        => ["NVIDIA GB10"],
    "2.1 3.0 3.5" => ["GT 630", "GT 640", "GeForce GT 730"],
    "3.0 5.0"     => ["GTX 860M"],
    "5.2 6.1"     => ["Titan X"],
    "7.5 8.9"     => ["RTX 6000"],
    ""            => ["", "NVIDIA", "NVIDIA GeForce ...", "NVIDIA GeForce RTX ...", "Radeon RX 580", "Apple M4",
                      "Quadro FX 580", "GeForce GTX 280", "GeForce 310", "RTX 9999", "3.0", "6.1", "61", "sm_86",
                      "auto", "\xFF", "GTX 780 Blackwell", "Intel HD Graphics 630"],
  }.each do |capabilities, names|
    define_method("test_names_for_#{capabilities.empty? ? "nothing" : capabilities}") do
      names.each { |name| assert_equal capabilities.split, TFGPU::Cards.named(name), name }
    end
  end

  def test_a_driver_rules_out_chips_but_never_all
    assert_equal ["2.1", "3.0", "3.5"], TFGPU::Cards.named("GT 730", driver: "390.157")
    assert_equal ["3.0", "3.5"], TFGPU::Cards.named("GT 730", driver: "470.256.02")
    assert_equal ["3.7"], TFGPU::Cards.named("K80", driver: "580.95.05")
  end

  def test_every_display_device_in_pci_ids_is_known_by_id
    display, other = nvidia_devices.partition { |_, name| capability_of(name) && !name.match?(/Audio|USB|Switch/) }
    assert_operator display.size, :>, 500
    display.each { |id, name| assert_equal capability_of(name), TFGPU::Cards.chip_with_id(id)&.capability, name }
    other.each { |id, name| assert_nil TFGPU::Cards.chip_with_id(id), name unless name.start_with?("GB", "GN") }
  end

  def test_every_product_in_pci_ids_is_known_by_name
    rare = %w[0fc5 0fcc 104d 11c7 1407]
    nvidia_devices.each do |id, description|
      name = description[/\[((?:GeForce|Quadro|Tesla|TITAN|RTX|NVS) .*)\]/, 1]
      next if !name || !capability_of(description) || rare.include?(id)
      next if description.match?(/Audio|Engineering|USM|Stella|TITAN Ada/)

      assert_includes TFGPU::Cards.named(name), capability_of(description), description
    end
  end

  private

  def capability_of(description)
    BY_CODE_NAME.find { |pattern, _| description.match?(pattern) }&.last
  end

  def nvidia_devices
    file = PCI_IDS.find { |path| File.file?(path) }
    skip "no pci.ids; install Debian's package of that name" unless file
    File.binread(file)[/^10de .*?(?=^\h{4} )/m].scan(/^\t(\h{4})  (.*)/)
  end
end
