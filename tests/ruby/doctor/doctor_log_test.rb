# frozen_string_literal: true

require_relative "../helper"
require_relative "../../samples/forms"
require "tfgpu/doctor/doctor"

class DoctorLogTest < Minitest::Test
  NOISE = File.read("#{PasteForms::SAMPLES}/logs/tf2.15-startup.txt")

  PasteForms.each_sample("logs") do |file, text, expected|
    define_method("test_#{file}_in_every_form") do
      PasteForms::FORMS.each do |form, change|
        assert_equal [expected["cause"]], causes(PasteForms.saved(change.call(text))), form
      end
      assert_equal [expected["cause"]], causes(text.gsub(/(.{40,70}) /, "\\1\n")), "wrapped"
      assert_equal [expected["cause"]], causes(NOISE.lines[0..-2].join + text), "after noise"
    end
  end

  {
    "nothing familiar"            => ["Epoch 1/5\nloss: 0.3", "unknown"],
    "noise and another error"     => ["#{NOISE}ValueError: shapes (3,) and (4,) differ", "unknown"],
    "an error just before noise"  => ["Segmentation fault\n#{NOISE}", "unknown"],
    "noise and no GPU"            => ["TF-TRT Warning: Could not find TensorRT\n[]\n", "unknown"],
    "a symptom of several causes" => ["#{NOISE}Failed to get convolution algorithm. This is probably", "unknown"],
    "no algorithm on a new card"  => ["compute capability: 8.6\nLoaded cuDNN version 92400\nNo algorithm worked!",
                                      "unknown"],
    "no algorithm on cuDNN 9.10"  => ["compute capability: 6.1\nLoaded cuDNN version 91002\nNo algorithm worked!",
                                      "unknown"],
    "full host memory"            => ["OOM when allocating tensor with shape[9] on /device:CPU:0 by allocator cpu",
                                      "unknown"],
    "a missing TensorRT"          => ["W a.cc:64] Could not load dynamic library 'libnvinfer.so.7'; dlerror: " \
                                      "libnvinfer.so.7: cannot open shared object file", "healthy"],
    "a tolerated allocation"      => ["Allocator (GPU_0_bfc) ran out of memory trying to allocate 2.1GiB with " \
                                      "freed_by_count=0. The caller indicates that this is not a failure", "healthy"],
    "a false alarm about drivers" => ["Could not find cuda drivers on your machine\n#{NOISE}", "healthy"],
    "a missing libcuda"           => ["Could not load dynamic library 'libcuda.so.1'", "driver-not-loaded"],
    "full memory behind a guess"  => ["Memory usage: 3407872 bytes free\nPossibly insufficient driver version: 535.5",
                                      "gpu-out-of-memory"],
    "hidden cards"                => ["failed call to cuInit: CUDA_ERROR_NO_DEVICE\n" \
                                      "CUDA_VISIBLE_DEVICES is set to -1 - this hides all GPUs", "gpu-hidden"],
  }.each do |kind, (text, cause)|
    define_method("test_#{kind}_is_#{cause}") { assert_equal [cause], causes(text) }
  end

  def test_the_root_cause_comes_first_wherever_it_stands_in_the_log
    log = "OOM when allocating tensor\nLoaded runtime CuDNN library: 8.0.5 but source was compiled with: 8.1.0."
    assert_equal ["cudnn-version-mismatch", "gpu-out-of-memory"], causes(log)
  end

  def test_the_telling_line_is_quoted_without_its_prefix
    cause = TFGPU::Doctor.of_log("#{NOISE}12:00: W a/b.cc:60] Could not load dynamic library 'libcudnn.so.8'\nx")
                         .causes.first
    assert_equal ["Could not load dynamic library 'libcudnn.so.8'"], cause.evidence
    assert_includes cause.fix, "brew reinstall tensorflow-gpu"
  end

  def test_garbled_text_always_gets_an_answer_with_a_fix
    random = Random.new(1)
    300.times do
      answer = JSON.parse(JSON.generate(TFGPU::Doctor.of_log(PasteForms.garbled("logs", random)).to_h))
      refute_empty answer["causes"].first.fetch("fix")
    end
  end

  private

  def causes(text)
    TFGPU::Doctor.of_log(text).causes.map(&:id)
  end
end
