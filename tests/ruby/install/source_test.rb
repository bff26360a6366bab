# frozen_string_literal: true

require_relative "../helper"
require "tfgpu/choice/search"
require "tfgpu/install/user_inputs"
require "tfgpu/install/source/bazel_log"
require "tfgpu/install/installers"

class SourceTest < Minitest::Test
  Source = TFGPU::Source
  Status = Struct.new(:signaled?, :termsig)

  def setup
    @folder = File.realpath(Dir.mktmpdir)
    %w[git patch perl unzip].each { |name| write("bin/#{name}", "") }
  end

  def teardown
    FileUtils.rm_rf(@folder)
  end

  def write(name, text)
    File.join(@folder, name).tap do |path|
      FileUtils.mkdir_p(File.dirname(path))
      File.write(path, text, perm: 0o755)
    end
  end

  def plan(cards = ["3.0"], **changes)
    request = TFGPU::Request.new(
      formula: "tensorflow-gpu", os: "linux", capabilities: cards, source: true, avx: true,
    )
    TFGPU::Search.new(TFGPU::Table.default, request.with(**changes)).plan
  end

  def machine(memory: 16, cores: 8, flags: "avx")
    write("proc/meminfo", "MemTotal: #{(memory * 1024 * 1024).to_i} kB\n")
    write("proc/cpuinfo", "model name : Stand-in\nflags : #{flags}\n")
    TFGPU::Resources.new(root: @folder, cores: cores, path: ["#{@folder}/bin"])
  end

  def parts(plan, env = {})
    TFGPU::UserInputs.from_env(plan, env.transform_keys { |name| "HOMEBREW_TFGPU_#{name}" })
  end

  # The stack asks for `disk` GB, so that the real disk can be asked.
  def problems(plan, env = {}, cache = @folder, disk: 0, **figures)
    plan = edited(plan, "disk_gb" => disk)
    readiness = Source::Readiness.new(plan, parts(plan, env), cache, machine: machine(**figures))
    readiness.problems.join("\n")
  end

  def edited(plan, build)
    TFGPU::Plan.new(plan.table, plan.stack.with(build: plan.stack.build.merge(build)), plan.request)
  end

  def store(plan, env = {}, **figures)
    Source::Store.new(plan, parts(plan, env), @folder, machine: machine(**figures))
  end

  def gcc(name, major, minor)
    macros = "#define __GNUC__ #{major}\\n#define __GNUC_MINOR__ #{minor}\\n"
    write("bin/#{name}", "#!/bin/sh\nprintf '#{macros}'")
  end

  def failure(text, signal = nil)
    Source::BazelLog.new(write("log", text)).failure(Status.new(!signal.nil?, signal))
  end

  def test_jobs_follow_memory_up_to_the_cores
    assert_equal([1, 2, 4, 8], [3, 10, 15.5, 256].map { |memory| machine(memory: memory).jobs(4) })
  end

  def test_a_containers_limit_counts
    write("sys/fs/cgroup/memory.max", "#{8 * (1024**3)}\n")
    assert_equal 2, machine(memory: 256).jobs(4)
  end

  def test_a_machine_without_proc_raises_nothing
    bare = TFGPU::Resources.new(root: "#{@folder}/none", path: [])
    assert_equal [nil, 1], [bare.memory, bare.jobs(4)]
  end

  def test_a_fit_machine_has_no_problem
    assert_empty problems(plan)
  end

  def test_too_little_memory_and_disk_are_reported_together
    said = problems(plan, {}, "#{@folder}/not/yet", memory: 3.8, disk: 10**9)
    assert_includes said, "3.8 GB of memory, and the compile needs 5"
    assert_match(/about 1000000000 GB.*where \d+ GB are free/, said)
  end

  def test_naming_the_jobs_lets_a_small_machine_try
    assert_empty problems(plan, { "JOBS" => "1" }, memory: 2)
  end

  def test_a_finished_build_needs_nothing_of_the_machine
    store(plan).keep(write("a.whl", "wheel"))
    assert_empty problems(plan, memory: 1, disk: 10**9)
  end

  def test_a_cache_with_a_space_is_refused
    assert_includes problems(plan, {}, "#{@folder}/My Cache"), "Set HOMEBREW_CACHE to a plainer one"
  end

  def test_an_old_bazel_needs_patch
    File.delete("#{@folder}/bin/patch")
    assert_includes problems(plan(release: "1.13")), "needs patch."
  end

  def test_cuda_8_asks_for_a_gcc_unless_the_system_has_one_that_fits
    old = plan(release: "1.4")
    gcc("gcc", 12, 2)
    assert_match(/needs GCC 4.8 to 5\..*HOMEBREW_TFGPU_HOST_COMPILER=/, problems(old))
    newest = gcc("gcc-4.9", 4, 9)
    gcc("gcc-4.8", 4, 8)
    assert_empty problems(old)
    assert_equal newest, Source::HostCompiler.new(old, parts(old), machine).outside_the_lock
  end

  def test_a_cpu_without_avx_gets_an_old_wheel_or_a_source_build
    chosen = ["6.1", "8.6"].map { |card| plan([card], source: false, avx: false).stack.id }
    assert_equal ["1.4.1-cuda8.0", "2.21.0-cuda12.5-source"], chosen
  end

  def test_whatever_changes_the_result_changes_the_key
    plans = [
      plan,
      plan(["3.0", "3.5"], release: "2.3"),
      plan(cuda: "10.2"),
      plan(formula: "libtensorflow"),
      edited(plan, "flags" => ["--config=mkl"]),
    ]
    settings = [
      { "OPT_FLAGS" => "-O2" },
      { "HOST_COMPILER" => "/usr/bin/gcc-8" },
      { "CUDA_HOME" => @folder },
      { "BAZELRC" => write("a", "a") },
      { "BAZELRC" => write("b", "b") },
    ]
    keys = plans.map { |variant| store(variant).key }
    keys += settings.map { |env| store(plan, env).key }
    keys << store(plan, flags: "avx avx2").key
    assert_equal keys, keys.uniq
  end

  def test_an_edited_recipe_takes_effect_with_cuda_and_without
    build = { "flags"     => ["--config=cuda", "--config=mkl"],
              "configure" => { "TF_CUDA_VERSION" => "v<cuda_version>" } }
    gpu, cpu = [["3.0"], []].map do |cards|
      TFGPU::Settings.new(edited(plan(cards, formula: "libtensorflow", release: "2.3"), build))
    end
    assert_equal [build["flags"], { "TF_CUDA_VERSION" => "v10.1" }], [gpu.flags, gpu.configure]
    assert_equal ["--config=mkl"], cpu.flags
    assert_nil cpu.configure["TF_CUDA_VERSION"]
    assert_empty cpu.proof
  end

  def test_the_jobs_and_the_driver_do_not_change_the_key
    assert_equal store(plan).key, store(plan(driver: "470.1"), { "JOBS" => "9" }).key
  end

  def test_a_damaged_build_does_not_count
    kept = store(plan).keep(write("a.whl", "wheel"))
    assert_equal kept, store(plan).result
    File.write(kept, "whe")
    assert_nil store(plan).result
  end

  def test_progress_is_spoken_once_for_each_percent
    log = Source::BazelLog.new(write("log", "[3 / 10] a\n[1,234 / 10,000] Compiling\n"))
    assert_includes log.progress, "1234 of 10000 actions (12%)"
    File.write(log.path, "[1,299 / 10,000] b\n[1,3", mode: "a")
    assert_nil log.progress
    File.write(log.path, "00 / 10,000] c\n", mode: "a")
    assert_includes log.progress, "(13%)"
  end

  def test_a_failure_shows_the_first_error_and_not_the_last
    said = failure(<<~LOG)
      WARNING: error: no matter
      ERROR: rule failed
      \xFFa.cc:1: error: first
      b.c: error: second
    LOG
    assert_match(/ERROR: rule failed\n.*error: first\nIts log is /, said)
    refute_match(/second|no matter/, said)
  end

  def test_known_failures_get_their_cure
    killed = "gcc: internal compiler error: Killed (program cc1plus)\n"
    assert_includes failure(killed), "HOMEBREW_TFGPU_JOBS"
    assert_includes failure("[1 / 2] a\n", 9), "Memory ran out"
    offline = "ERROR: java.io.IOException: Error downloading [a.tar.gz]\n"
    assert_includes failure(offline), "--distdir"
  end
end
