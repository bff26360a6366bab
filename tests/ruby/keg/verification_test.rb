# frozen_string_literal: true

require_relative "../helper"
require_relative "../machines"
require "tfgpu/keg/verification"

# `test do`, with the real probes over a stand-in TensorFlow. tests/probes/ has what they judge by
# themselves.
class VerificationTest < Minitest::Test
  include Machines

  MODULE = File.expand_path("../../standins/tensorflow_module.py", __dir__)
  COMMAND = File.expand_path("../../../lib/python/tfgpu_cli", __dir__)
  VERIFY = /\n  brew tfgpu verify tensorflow-gpu\z/.freeze
  DRIVER = "535.183.01"

  def keg
    @keg ||= install("--with-cc=8.6")
  end

  # Gives the keg the system's Python. `start` is shell code that runs before it.
  def add_python(gpu, start: "")
    libexec = "#{keg.path}/libexec"
    FileUtils.mkdir_p(["#{keg.path}/bin", "#{libexec}/bin"])
    File.write("#{libexec}/tensorflow.py", File.read(MODULE).sub("VERSION", "2.22.0"))
    File.write("#{libexec}/pyvenv.cfg", "home = /usr/bin\n")
    FileUtils.ln_sf("/usr/bin/python3", "#{libexec}/bin/python")
    File.write("#{keg.path}/bin/tf-python", <<~SH, perm: 0o755)
      #!/bin/sh
      #{start}
      #{gpu && "export HOMEBREW_STANDIN_GPU=#{gpu}"}
      PYTHONPATH='#{libexec}' exec '#{libexec}/bin/python' "$@"
    SH
  end

  # `device` is the error with which opening a card ends.
  def brew_test(gpu = nil, start: "", on: machine(DRIVER, "RTX 3090"), env: {}, device: nil)
    add_python(gpu, start: start)
    TFGPU::Verification.new(keg, machine: on, env: env, sandbox: sandbox(device))
  end

  def in_sandbox(on: machine(DRIVER, "RTX 3090"))
    brew_test(on: on, device: Errno::EACCES)
  end

  # Runs the real `brew tfgpu verify` on an RTX 3090, outside the sandbox.
  def verify
    add_python("works")
    table = "name, compute_cap, driver_version\nRTX 3090, 8.6, #{DRIVER}"
    File.write("#{cellar}/nvidia-smi", "#!/bin/sh\necho '#{table}'\n", perm: 0o755)
    env = { "HOMEBREW_CELLAR" => cellar, "HOMEBREW_PATH" => cellar }
    env["TFGPU_PROGRAM"] = "brew tfgpu"
    command = ["/usr/bin/python3", "-BIS", COMMAND, "verify", "tensorflow-gpu"]
    assert system(env, *command, out: File::NULL)
  end

  def sandbox(error)
    FileUtils.mkdir_p("#{cellar}/dev")
    FileUtils.touch(["#{cellar}/dev/nvidiactl", "#{cellar}/dev/dxg"])
    TFGPU::Sandbox.new(root: cellar).tap do |sandbox|
      sandbox.define_singleton_method(:open_device) { |_| error && raise(error) }
    end
  end

  def pass_file
    "#{keg.path}/tfgpu-verified.json"
  end

  def test_a_card_that_can_be_opened_is_tested
    assert_match(/ok      convolution.*Every check ran on the GPU/m, brew_test("works").to_s)
    assert_match(/it ran on CPU.*#{VERIFY}/mo, brew_test("falls-back").failure)
  end

  def test_a_python_that_crashes_fails
    assert_match(/SIGILL.*#{VERIFY}/mo, brew_test(start: "kill -ILL $$").failure)
  end

  def test_the_users_variables_reach_tensorflow
    start = '[ "$LD_LIBRARY_PATH" = /run/driver ] || exit 1'
    env = { "HOMEBREW_TFGPU_LD_LIBRARY_PATH" => "/run/driver" }
    assert_predicate brew_test("works", start: start, env: env), :passed?
  end

  def test_a_hidden_card_passes_only_after_verify
    assert_match(/sandbox hides the card.*has not passed.*#{VERIFY}/mo, in_sandbox.failure.to_s)
    verify
    hidden = in_sandbox
    assert_predicate hidden, :passed?
    assert_match(/ok      convolution.*not tested.*has passed on this card/m, hidden.to_s)
  end

  def test_a_pass_counts_only_for_the_same_cards_and_driver
    verify
    others = [
      machine("550.54.14", "RTX 3090"),
      machine(DRIVER, "RTX 3060"),
      machine(DRIVER, "RTX 3090", "RTX 3060"),
    ]
    others.each do |other|
      assert_match(/another card or driver.*#{VERIFY}/mo, in_sandbox(on: other).failure.to_s)
    end
  end

  def test_a_damaged_pass_is_none
    verify
    newer = File.read(pass_file).sub('"format": 1', '"format": 2')
    [newer, "", "[]", '{"format": 1, "cards": [1]}'].each do |text|
      File.write(pass_file, text)
      assert_match(/has not passed/, in_sandbox.failure.to_s)
    end
  end

  def test_under_wsl2_a_pass_counts_until_the_drivers_library_changes
    library = "#{cellar}/usr/lib/wsl/lib/libcuda.so.1"
    FileUtils.mkdir_p(File.dirname(library))
    File.write(library, "old")
    stamp = [3, File.mtime(library).to_i]
    File.write(pass_file, JSON.generate(format: 1, cards: [], wsl_driver: stamp))
    assert_predicate in_sandbox(on: machine), :passed?
    File.write(library, "newer")
    assert_match(VERIFY, in_sandbox(on: machine).failure.to_s)
  end

  def test_libtensorflow_needs_the_pass_too
    @keg = install("--with-cc=8.6", name: "libtensorflow")
    probe = Class.new(TFGPU::Verification) do
      define_method(:run_c_probe) { TFGPU::Subprocess.capture(["/bin/true"], timeout: 60) }
    end
    test = probe.new(keg, machine: machine(DRIVER, "RTX 3090"), sandbox: sandbox(Errno::EACCES))
    assert_match(/\n  brew tfgpu verify libtensorflow\z/, test.failure.to_s)
  end

  def test_a_wheel_that_is_older_than_the_card_is_not_compiled_within_a_tests_time
    @keg = install("--with-cc=9.0 --with-cuda=11.8")
    h100 = machine(DRIVER, "H100 PCIe")
    failure = brew_test("hangs", on: h100).failure.to_s
    assert_match(/driver would first compile.*#{VERIFY}/mo, failure)
    File.write(pass_file, JSON.generate(format: 1, driver: DRIVER, cards: [{ name: "H100 PCIe" }]))
    assert_predicate brew_test("hangs", on: h100), :passed?
  end

  def test_an_adapted_wheel_is_not_compiled_within_a_tests_time
    keg.write(keg.plan.merge!("adapted" => true))
    assert_match(/driver would first compile.*#{VERIFY}/mo, brew_test("hangs").failure.to_s)
    verify
    adapted = brew_test("hangs")
    assert_predicate adapted, :passed?
    assert_match(/ok      top_k/, adapted.to_s)
    assert_match(/no usable GPU/, brew_test(on: machine).failure)
  end

  def test_it_says_where_more_than_the_sandbox_is_wrong
    assert_match(/no usable GPU/, in_sandbox(on: machine).failure)
    assert_match(/needs driver/, in_sandbox(on: machine("470.256.02", "RTX 3090")).failure)
    assert_match(/capability 8.6, not 6.1/, in_sandbox(on: machine(nil, "GTX 1080")).failure)
    assert_match(/no usable GPU/, brew_test(device: Errno::EPERM).failure)
  end
end
