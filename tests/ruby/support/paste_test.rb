# frozen_string_literal: true

require_relative "../helper"
require "tfgpu/support/paste"

class PasteTest < Minitest::Test
  def test_a_file_that_powershell_appended_to_is_read_whole
    assert_equal "one\ntwo\n", read("one\r\n".b + "\uFEFFtwo\r\n".encode("UTF-16LE").b).delete(" ")
  end

  def test_utf_32_and_a_cut_off_utf_16_file_are_read
    assert_equal "Tesla K80", read("\uFEFFTesla K80".encode("UTF-32LE"))
    assert_equal "Tesla K8 ", read("\uFEFFTesla K80".encode("UTF-16LE").b.chop)
  end

  def test_letters_beyond_ascii_stay_whole
    path = "/home/jos\u00E9/\u6A21\u578B.py"
    %w[UTF-8 UTF-16LE UTF-16BE].each { |encoding| assert_equal path, read("\uFEFF#{path}".encode(encoding)) }
    assert_equal path, read(path)
  end

  def test_window_titles_and_spelt_out_colour_codes_are_dropped
    assert_equal "a b c", read("\e]0;me@box: ~\aa ^[[32mb^[[0m \\u001b[1mc")
  end

  def test_the_callers_text_is_left_alone
    text = +"a\r\n\e[0m"
    assert_equal ["a\n", "a\r\n\e[0m"], [TFGPU::Paste.plain(text), text]
  end

  def test_what_is_not_text_is_refused
    ["\x1F\x8B\x08\x00", "\x89PNG\r\n\x1A\n\0\0\0\rIHDR\0\0\x02\x80\0\0\x01\xE0",
     Random.new(1).bytes(2000)].each do |bytes|
      assert_match(/is not text/, refusal { read(bytes) })
    end
  end

  def test_empty_input_is_refused
    ["", " \r\n", "\uFEFF"].each { |text| assert_match(/is empty/, refusal { read(text) }) }
  end

  def test_a_missing_file_and_a_folder_are_named
    assert_match(%r{/no/such: No such file}, refusal { TFGPU::Paste.read("/no/such") })
    assert_match(/Is a directory/, refusal { TFGPU::Paste.read(__dir__) })
  end

  def test_a_huge_file_and_an_endless_stream_are_refused
    Dir.mktmpdir do |folder|
      File.open("#{folder}/big", "w") { |file| file.truncate((64 * 1024 * 1024) + 1) }
      assert_match(/over 64 MB/, refusal { TFGPU::Paste.read("#{folder}/big") })
    end
    File.open("/dev/zero") { |zeros| assert_match(/over 64 MB/, refusal { TFGPU::Paste.read("-", stdin: zeros) }) }
  end

  private

  def read(bytes)
    IO.pipe do |reader, writer|
      writer.binmode.write(bytes)
      writer.close
      TFGPU::Paste.read("-", stdin: reader)
    end
  end

  def refusal(&block)
    assert_raises(TFGPU::InputError, &block).message
  end
end
