# frozen_string_literal: true

require_relative "../helper"
require "tfgpu/install/user_inputs"

class UserInputsTest < Minitest::Test
  def setup
    @folder = File.realpath(Dir.mktmpdir)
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

  def parts(env, stack = "2.3.4-cuda10.1-source")
    table = TFGPU::Table.default
    request = TFGPU::Request.new(formula: "libtensorflow", capabilities: ["6.1"])
    plan = TFGPU::Plan.new(table, table.stack(stack), request)
    variables = env.transform_keys { |name| "HOMEBREW_TFGPU_#{name}" }
    TFGPU::UserInputs.from_env(plan, variables.merge("HOMEBREW_PATH" => env["PATH"]))
  end

  def problem(name, value)
    parts({ name => value }).problems.join
  end

  def gcc(major, more = "", name = "gcc")
    macros = "#define __GNUC__ #{major}\\n#define __GNUC_MINOR__ 2\\n#{more}"
    write(name, "#!/bin/sh\nprintf '#{macros}'")
  end

  def cudnn(major, minor)
    write("cuda/include/cudnn.h", "#define CUDNN_MAJOR #{major}\n#define CUDNN_MINOR #{minor}\n")
    system("tar", "-czf", "cudnn.tgz", "cuda", chdir: @folder)
    "#{@folder}/cudnn.tgz"
  end

  def test_a_toolkit_is_checked_by_its_version_and_its_compiler
    assert_includes problem("CUDA_HOME", @folder), "it has no include/cuda.h"
    write("include/cuda.h", "#define CUDA_VERSION 11080\n")
    assert_includes problem("CUDA_HOME", @folder), "is CUDA 11.8, and the plan needs 10.1"
    write("include/cuda.h", "#define CUDA_VERSION 10010\n")
    assert_includes problem("CUDA_HOME", @folder), "has no bin/nvcc"
    ["nvcc", "cuobjdump"].each { |tool| write("bin/#{tool}", "") }
    assert_empty problem("CUDA_HOME", @folder)
    refute_includes parts({ "CUDA_HOME" => @folder }).archives, "cuda"
  end

  def test_an_installer_has_to_be_the_pinned_one
    assert_includes problem("CUDA_HOME", write("cuda.run", "#!/bin/sh")), "the checksum differs"
  end

  def test_cudnn_is_checked_by_its_header
    assert_includes problem("CUDNN_ARCHIVE", write("login.tgz", "<html>")), "a saved login page"
    assert_includes problem("CUDNN_ARCHIVE", cudnn(8, 9)), "is cuDNN 8.9, and the plan needs 7.6"
    assert_empty problem("CUDNN_ARCHIVE", cudnn(7, 6))
  end

  def test_a_compiler_is_checked_by_its_macros
    assert_empty problem("HOST_COMPILER", gcc(8))
    assert_includes problem("HOST_COMPILER", gcc(9)), "is GCC 9.2, and the plan needs GCC 5 to 8"
    assert_includes problem("HOST_COMPILER", gcc(4)), "is GCC 4.2"
    assert_includes problem("HOST_COMPILER", gcc(4, "#define __clang__ 1")), "is Clang"
    without_cxx = write("gcc", "#!/bin/sh\nexit 1")
    assert_includes problem("HOST_COMPILER", without_cxx), "is its g++ installed?"
    assert_includes problem("HOST_COMPILER", gcc(8, "", "Homebrew/shims/gcc")), "Homebrew's shims"
    assert_includes problem("HOST_COMPILER", @folder), "is not a program"
    assert_includes problem("HOST_COMPILER", "#{@folder}/none"), "does not exist"
  end

  def test_a_compiler_may_be_named_as_a_command
    path = gcc(8, "", "my-gcc")
    named = parts({ "HOST_COMPILER" => "my-gcc", "PATH" => "/none:#{@folder}" })
    assert_equal path, named.path("compiler")
  end

  def test_a_command_is_not_taken_from_a_relative_folder_on_the_path
    gcc(8, "", "bin/my-gcc")
    path = gcc(8, "", "mine/my-gcc")
    Dir.chdir(@folder) do
      named = parts({ "HOST_COMPILER" => "my-gcc", "PATH" => "bin:#{@folder}/mine" })
      assert_equal path, named.path("compiler")
    end
  end

  def test_flags_and_jobs_are_read_strictly
    assert_empty problem("OPT_FLAGS", "-march=x86-64-v3  -O2") + problem("JOBS", " 12 ")
    ["native", "-O2\nbuild --x", "-O2; ls"].each do |text|
      assert_includes problem("OPT_FLAGS", text), "not a list"
    end
    ["0", "-1", "two", "\xFF"].each do |text|
      assert_includes problem("JOBS", text), "not a number of jobs"
    end
  end

  def test_a_part_that_the_plan_cannot_use_is_a_warning
    given = { "HOST_COMPILER" => "/none", "CUDA_HOME" => "/none" }
    hermetic = parts(given, "2.21.0-cuda12.9-source")
    assert_empty hermetic.problems
    assert_match(/brings its own CUDA.*Clang that Bazel downloads/, hermetic.warnings.join)
    wheel = parts({ "BAZELRC" => "/none" }, "2.22.1-cuda12.5")
    assert_match(/compiles nothing/, wheel.warnings.join)
  end

  def test_a_bazelrc_is_staged_privately_and_keeps_its_fingerprint
    own = parts({ "BAZELRC" => write("rc", "build --remote_header=secret") })
    before = own.fingerprint
    own.stage("#{@folder}/cache")
    assert_equal before, own.fingerprint
    assert_equal "#{@folder}/cache", File.dirname(own.path("bazelrc"))
    assert_equal 0o600, File.stat(own.path("bazelrc")).mode & 0o777
  end

  def test_a_hidden_folder_is_explained_but_an_archive_is_copied_for_the_build
    own = parts({ "CUDA_HOME" => @folder, "CUDNN_ARCHIVE" => write("cudnn.tgz", "") })
    assert_empty(own.hidden { false })
    said = own.hidden { true }
    assert_equal 1, said.size
    assert_includes said.first, "sandbox hides #{@folder} (HOMEBREW_TFGPU_CUDA_HOME)"
  end

  def test_a_channel_is_a_folder_however_it_is_written
    channel = "#{@folder}/my channel"
    FileUtils.mkdir_p(channel)
    Dir.chdir(@folder) do
      spellings = ["my channel", "./my channel/", " #{channel}\r", "file://#{@folder}/my%20channel"]
      spellings.each do |text|
        assert_equal channel, parts({ "CONDA_CHANNEL" => text }).path("channel"), text
      end
      ["conda-forge", "https://mirror.invalid/x"].each do |text|
        assert_empty parts({ "CONDA_CHANNEL" => text }).parts
      end
    end
    assert_equal "#{Dir.home}/channel", parts({ "CONDA_CHANNEL" => "~/channel" }).path("channel")
    assert_match(%r{lacks \S+/\S+ and \d+ more files}, problem("CONDA_CHANNEL", @folder))
    assert_includes problem("CONDA_CHANNEL", "./none"), "does not exist"
  end
end
