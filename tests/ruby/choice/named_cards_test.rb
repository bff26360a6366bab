# frozen_string_literal: true

require_relative "../helper"
require "tfgpu/choice/named_cards"
require "tfgpu/machine/machine"

class NamedCardsTest < Minitest::Test
  JOINERS = [" ", " and ", " AND ", "+", " + ", "/", " / ", "&", " & ", ",", ", ", "; ", " or ", " with "].freeze

  {
    "3.5 8.6" => ["RTX 3060 and GTX 780", "8.6 GTX 780", "GTX 780 8.6", "sm_86+GTX 780", "86, GTX 780", "3060/780",
                  "2x RTX 3090, 1x GTX 780 Ti", "8.6 and 3.5", "8.6+PTX/3.5", "MSI RTX 3060 12GB EVGA GTX 780 SC"],
    "3.7 7.5" => ["T4 K80", "t4k80", "Tesla T4 x2 & K80 x 4"],
    "3.0"     => ["GTX 780 Mobile", "GTX 780 (laptop)", "mobile GTX 780", "GTX 780 4GB Notebook",
                  "MacBook Pro GT 750M"],
    "5.0"     => ["GTX 960 laptop", "Quadro M2000 Mobile", "940MX"],
    "5.2"     => ["970", "GTX 980 Mobile", "970GTX", "Maxwell Titan X"],
    "6.1"     => ["1080", "1080ti11gb", "GTX 10 series", "GTX 1080 PCIe 3.0",
                  "GeForce GTX 1070 with Max-Q Design",
                  "GeForce GTX 1080/PCIe/SSE2", "GeForce GTX 108..."],
    "7.5"     => ["GTX1660S", "RTX 2070S", "GTX 16xx", "RTX 2000 series", "TITAN RTX", "RTX 2060 Rev. A"],
    "8.0"     => ["8xA100-SXM4-80GB", "A100 80 GB PCIe", "GRID A100D-1-10C"],
    "8.6"     => ["3060", "NVIDIA A2, 16GB", "RTX 30 series", "RTX 30-Series", "RTX 30x0", "RTX 3000 series",
                  "rtx 30",
                  "Palit RTX 3050 StormX", "EVGA RTX 3080 FTW3 Ultra", "RTX 3060 Laptop GPU", "RTX 3060 (8.6)",
                  "'RTX\u00A03090'", "RTX 3080 10GB GDDR6X", "NVIDIA\u00AE GeForce RTX\u2122 3070"],
    "8.9"     => ["RTX 6000 48GB Ada", "RTX 4000 series", "RTX 4000 Ada Generation"],
    "9.0"     => ["H100 80GB HBM3", "H200 NVL", "9.0"],
    "10.0"    => ["B200", "100", "10.0"],
    "10.3"    => ["B300", "103", "10.3"],
    "12.0"    => ["RTX 6000 Pro", "RTX 6000 Blackwell", "RTX 4000 PRO", "RTX PRO 6000 Blackwell Server Edition",
                  "120"],
  }.each do |capabilities, texts|
    define_method("test_texts_for_#{capabilities}") do
      texts.each { |text| assert_equal capabilities.split, read(text), text }
    end
  end

  {
    "RTX 3060 and GTX 9999" => "GTX 9999", "RTX 3060 K90" => "K90", "GTX 780 Mobil" => "Mobil", "999" => "999",
    "iMac GTX 780" => "iMac", "RTX 6000 Blakwell" => "Blakwell", "RTX 3060 12" => "12", "GTX 780, Mobile" => "Mobile",
    "RTX 3060 Radeon RX 580" => "580", "T4 and banana" => "banana", "RTX 3080 Ti Pascal" => "Pascal", "500" => "500",
    "RTX 3060 CUDA 12.0" => "CUDA", "TITAN RTX 3060" => "TITAN RTX 3060", "RTX 3060 also Orin" => "Orin",
    "GTX 780 \u7B14\u8BB0\u672C" => "\u7B14\u8BB0\u672C"
  }.each do |text, quoted|
    define_method("test_#{text.dump}_is_an_error_that_quotes_the_rest") do
      assert_match(/\A'#{quoted}'/, assert_raises(TFGPU::InputError) { read(text) }.message)
    end
  end

  def test_a_name_of_several_chips_is_not_guessed
    ["RTX 6000", "T4 and GT 730", "GTX 900 series", "GTX 860 Mobile"].each do |text|
      assert_match(/was sold with/, assert_raises(TFGPU::Undecided) { read(text) }.message)
    end
  end

  def test_a_card_of_an_arm_system_is_refused_by_name
    ["GH200", "NVIDIA GH200 480GB", "gb200", "H100 + GB300", "Grace Hopper Superchip"].each do |text|
      assert_match(/is an Arm system/, assert_raises(TFGPU::Undecided) { read(text) }.message)
    end
  end

  def test_a_profile_names_a_virtual_gpu
    assert_equal(["vgpu", nil], ["A10-4Q", "A100-SXM4-40GB"].map { |text| reader.virtual(text) })
  end

  def test_two_names_joined_in_any_way_give_both_capabilities_or_an_error
    random = Random.new(1)
    read = Array.new(1000) do
      pair = products.sample(2, random: random)
      text = pair.map { |name, _| spell(name, random) }.join(JOINERS.sample(random: random))
      assert_equal pair.map(&:last).uniq.sort, read(text).sort, text
    rescue TFGPU::Error
      false
    end
    assert_operator read.count(true), :>, 900
  end

  def test_no_name_swallows_the_start_of_the_next
    # These are the beginnings of longer names, such as "TITAN RTX", "RTX 3050 A" and "K20m".
    short = products.select { |name, _| name.match?(/TITAN|3050\z|K20\z|GTX 780\z/i) }
    short.product(products.uniq { |name, _| name[/\A\D*\d?/] }).each do |pair|
      text = pair.map(&:first).join(" ")
      assert_equal pair.map(&:last).uniq.sort, read(text).sort, text
    rescue TFGPU::Error
      next
    end
  end

  private

  # Each name that has one capability, straight from the table.
  def products
    @products ||= TFGPU.data("gpus")["chips"].values.flat_map { |chip| chip["cards"].product([chip["capability"]]) }
                       .uniq.group_by(&:first).values.select(&:one?).map(&:first)
  end

  def spell(name, random)
    [name, name.downcase, name.delete(" "), "NVIDIA #{name}", "#{name} 8GB", "2x #{name}"].sample(random: random)
  end

  def reader
    @machine ||= TFGPU::Machine.new(detection: TFGPU::Detection.of_text(""))
    TFGPU::NamedCards.new(TFGPU::Table.default, @machine)
  end

  def read(text)
    reader.capabilities(text)
  end
end
