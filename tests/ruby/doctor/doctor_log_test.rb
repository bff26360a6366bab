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
    "a missing TensorRT"          => ["W a.cc:64] Could not load dynamic library 'libnvinfer.so.6'; dlerror: " \
                                      "libnvrtc.so.10.2: cannot open shared object file\n#{NOISE}", "healthy"],
    "a tolerated allocation"      => ["Allocator (GPU_0_bfc) ran out of memory trying to allocate 2.1GiB with " \
                                      "freed_by_count=0. The caller indicates that this is not a failure\n#{NOISE}",
                                      "healthy"],
    "a false alarm about drivers" => ["Could not find cuda drivers on your machine\n#{NOISE}", "healthy"],
    "a missing libcuda"           => ["Could not load dynamic library 'libcuda.so.1'", "driver-not-loaded"],
    "full memory behind a guess"  => ["Memory usage: 3407872 bytes free\nPossibly insufficient driver version: 535.5",
                                      "gpu-out-of-memory"],
    "hidden cards"                => ["failed call to cuInit: CUDA_ERROR_NO_DEVICE\n" \
                                      "CUDA_VISIBLE_DEVICES is set to -1 - this hides all GPUs", "gpu-hidden"],
  }.each do |kind, (text, cause)|
    define_method("test_#{kind}_is_#{cause}") { assert_equal [cause], causes(text) }
  end

  def self.on(card, capability)
    "I gpu_device.cc:1] Created device /job:localhost/replica:0/task:0/device:GPU:0 with 7000 MB memory:  -> " \
      "device: 0, name: #{card}, pci bus id: 0000:01:00.0, compute capability: #{capability}\n"
  end

  def self.opened(library)
    "I dso_loader.cc:44] Successfully opened dynamic library #{library}\n"
  end

  T4 = on("Tesla T4", "7.5")
  SMI = "| NVIDIA-SMI 470.57.02    Driver Version: 470.57.02    CUDA Version: 11.4 |\n"
  # Other wordings, cards and releases than the samples have.
  {
    "healthy"                    => [
      "#{T4}Epoch 1/2\n10/10 - 2s 9ms/step - loss: 0.31 - mean_absolute_error: 0.2\ntest error: 0.05",
      "Num GPUs Available:  2", "#{T4}Executing op MatMul in device /job:localhost/replica:0/task:0/device:GPU:0",
      "#{T4}1 Physical GPUs, 1 Logical GPUs\nAdding visible gpu devices: 0\n input_1 (InputLayer) [(None, 3)] 0 []",
      "#{opened("libcudart.so.10.0")}#{T4}", "#{opened("libcudart.so.11.0")}#{on("NVIDIA RTX A6000", "8.6")}",
      "TensorFlow version: 1.15.5+nv22.12\n#{on("NVIDIA A100-SXM4-40GB", "8.0")}",
      "TensorFlow version: 1.15.5\n#{opened("libcudart.so.11.0")}#{on("NVIDIA A100-SXM4-40GB", "8.0")}",
      "It will be removed in TensorFlow 2.0.\n#{on("NVIDIA GeForce RTX 4090", "8.9")}",
      "tensorflow==2.19.0\n#{on("NVIDIA GeForce GTX 970", "5.2")}loss: 0.25"
    ],
    "unknown"                    => [
      NOISE.lines[0..-2].join, "#{T4}loss: nan - accuracy: 0.1", "#{T4}Loss = NaN", "#{T4}loss: inf",
      "#{T4}tf.Tensor([nan nan], shape=(2,))", "#{T4}  File \"train.py\", line 3, in <module>", "#{T4}Killed",
      "#{T4}Process finished with exit code -1073741819", "#{T4}W op_kernel.cc:1] Something new is amiss",
      "#{T4}GPUs: []", "#{T4}GPU available: False", "#{T4}Num GPUs Available:  0", "#{T4}No GPU found",
      "#{NOISE.tr("\n", " ")} ValueError: bad shape", "failed call to cuInit: CUDA_ERROR_NO_DEVICE",
      "failed call to cuInit: CUDA_ERROR_UNKNOWN", "failed call to cuInit: CUDA_ERROR_NOT_INITIALIZED",
      "tensorflow==2.19.0\n#{on("NVIDIA GeForce GTX 970", "5.2")}FileNotFoundError: data.csv",
      "#{opened("libcublas.so.9.0")}#{on("Tesla V100-SXM2-16GB", "7.0")}Blas GEMM launch failed",
      "ERROR: No matching distribution found for tensorflow-addons",
      "Retrying (Retry(total=0\nERROR: No matching distribution found for tensorflow"
    ],
    "card-newer-than-cuda"       => [
      "#{opened("libcudart.so.10.1")}#{on("NVIDIA A30", "8.0")}",
      "#{opened("cudart64_100.dll")}#{on("NVIDIA GeForce RTX 4070", "8.9")}loss: 2.30",
      "successfully opened CUDA library libcublas.so.9.0 locally\n#{on("NVIDIA H100 PCIe", "9.0")}",
      "#{opened("libcudart.so.11.0")}#{on("NVIDIA GeForce RTX 5070", "12.0")}CUDA_ERROR_INVALID_PTX",
      "- TensorFlow version (use command below): 1.14.0-gpu\n- GPU model and memory: 2xRTX 3080\n" \
      "Internal: Blas xGEMM launch failed",
      "tensorflow-gpu=1.13.1, on an A100\nCould not create cudnn handle: CUDNN_STATUS_INTERNAL_ERROR",
      "CUDA 10.0, RTX A5000\nloss: nan", ">>> tf.__version__\n'2.18.0'\n#{on("NVIDIA B200", "10.0")}"
    ],
    "capability-too-old"         => ["#{opened("libcudart.so.12")}GPU 0: Tesla K80 (UUID: GPU-1)",
                                     "TF 2.16.1 with a Tesla K40m\n[]"],
    "no-kernel-image"            => ["tensorflow    2.18.0\n#{on("NVIDIA GeForce GTX 970", "5.2")}",
                                     "### TensorFlow version\n\ntf 2.13\n\nGPU: H100\nJIT compilation failed."],
    "driver-too-old"             => ["#{SMI}tensorflow-2.17.0.dist-info\nGPUs: []"],
    "gpu-hidden"                 => ["#{SMI}failed call to cuInit: CUDA_ERROR_NO_DEVICE"],
    "driver-stale-after-suspend" => ["#{SMI}failed call to cuInit: UNKNOWN ERROR (999)"],
    "driver-library-missing"     => ["#{SMI}Could not load dynamic library 'libcuda.so.1'"],
    "cuda-after-fork"            => ["could not retrieve CUDA device count: CUDA_ERROR_NOT_INITIALIZED"],
    "cpu-only-build"             => [">>> tf.test.is_built_with_cuda()\nFalse", "('is_cuda_build', False)",
                                     "PS C:\\work> py check.py\nTensorFlow 2.19.0\nNum GPUs Available: 0"],
    "python-unsupported"         => ["Could not find a version that satisfies the requirement tensorflow-gpu==1.15"],
    "nvidia-wheel-conflict"      => ["libtorch_cuda.so: undefined symbol: ncclCommInitRankConfig"],
    "keras-version"              => ["ImportError: `keras.optimizers.legacy` is not supported in Keras 3."],
    "ptxas-mismatch"             => ["INTERNAL: ptxas 12.4.99 has a bug that we think can affect XLA."],
  }.each do |cause, logs|
    define_method("test_other_logs_of_#{cause}") do
      assert_empty(logs.to_h do |log|
                     [log, causes(log)]
                   end.reject { |_, found| found == [cause] })
    end
  end

  def test_a_driver_that_the_log_shows_working_is_never_called_not_loaded
    logs = failing_logs.select { |log| causes(log) == ["driver-not-loaded"] } + ["UNKNOWN ERROR (303)"]
    assert_operator logs.size, :>, 2
    logs.product([SMI, T4, "kernel version seems to match DSO: 535.5.3\n"]).each do |log, proof|
      refute_includes causes(proof + log), "driver-not-loaded", proof + log
    end
  end

  def test_a_verdict_that_does_not_explain_the_failure_is_a_note
    report = TFGPU::Doctor.of_log("tensorflow==2.19.0 on a GTX 970\nAttributeError: _ARRAY_API not found")
    assert_equal ["numpy-abi"], report.causes.map(&:id)
    assert_match(/GTX 970 has compute capability 5.2, which the official TensorFlow 2.19 does not/, report.notes.join)
  end

  def test_the_fix_suits_the_reader
    assert_match(/Secure Boot.*mokutil/, fix(sample("modprobe-after-update")))
    assert_match(/brew upgrade/, fix(sample("tf2.14-first-conv")))
    assert_match(/LD_LIBRARY_PATH. before .node/, fix(sample("tfjs-node-gpu-start")))
    assert_match(/wsl --install/, fix(sample("tf2.16-windows-device-list")))
    assert_match(/libtensorflow/, fix(sample("mac-julia-start")))
    assert_match(/tf-python/, fix("C:\\> wsl\nCould not load dynamic library 'libcudnn.so.8'"))
  end

  def test_no_fix_names_a_program_that_the_reader_lacks
    { "windows" => /tf-python|`brew |sudo/, "node" => /tf-python/, "library" => /tf-python/ }.each do |reader, lacked|
      findings = TFGPU.data("diagnoses")["causes"].keys.map { |id| TFGPU::Doctor::Finding.new(id) }
      findings.each { |each| refute_match lacked, TFGPU::Doctor::Report.new([each], reader: reader).causes.first.fix }
    end
  end

  # Lines that a healthy run prints too, and those that only continue a message or quote source code.
  NEUTRAL = Regexp.union(
    /(?:\A|: )I(?:0000)? (?!.*Ignoring|.*not appear|.*No GPU)/,
    /\A(?:name|pciBusID|totalMemory|coreClock|version|INFO):|\A\s*\z/,
    /\A\$ |\bC:.*>|\APython 3|Physical/,
    /Unable to register|TF-TRT|NUMA|jit-compiled|\A (?! File)|\A  +(?!File)\S|\A(?:NumPy 2|versions of|Some module)/,
    /\ASearched for|\Anvcc warning/,
  )

  def test_taking_lines_out_of_a_failing_log_never_makes_it_healthy_while_one_of_the_failure_is_left
    random = Random.new(1)
    assert_equal ["healthy"], causes(T4 + NOISE)
    failing_logs.each do |log|
      failure = log.lines.grep_v(NEUTRAL)
      refute_empty failure, log
      failure.product([0, 0.5, 0.9]).each do |kept, share|
        rest = T4 + (NOISE + log).lines.select { |line| line == kept || random.rand < share }.join
        refute_includes causes(rest), "healthy", rest
      end
    end
  end

  def test_letters_beyond_ascii_are_quoted_whole
    line = "ImportError: /home/jos\u00E9/libtorch_cuda.so: undefined symbol: ncclCommRegister"
    assert_equal [line], TFGPU::Doctor.of_log("\u6A21\u578B\n#{line}\e[2J\a").causes.first.evidence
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

  def sample(name)
    File.read("#{PasteForms::SAMPLES}/logs/#{name}.txt")
  end

  def failing_logs
    PasteForms.to_enum(:each_sample, "logs").reject do |_, _, expected|
      expected["cause"] == "healthy"
    end.map { |row| row[1] }
  end

  def fix(log)
    TFGPU::Doctor.of_log(log).causes.first.fix
  end

  def causes(text)
    TFGPU::Doctor.of_log(text).causes.map(&:id)
  end
end
