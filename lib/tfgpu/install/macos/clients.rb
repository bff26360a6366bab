# frozen_string_literal: true

require_relative "../clients"
require_relative "python"

module TFGPU
  module MacOS
    # Installs a lock's packages with the user's Python and its pip. Neither uv nor micromamba
    # runs on every such Mac.
    class Clients < TFGPU::Clients
      # A virtual environment sees none of the system's packages, whose NumPy has another ABI.
      def conda(_packages, prefix)
        python = Python.new(@job.plan.stack.python)
        raise Error, python.problem if python.problem

        @job.run(python.path, "-I", "-m", "venv", prefix)
      end

      def pip(packages, python:)
        list = requirements_file(packages)
        advised { install(python, "--require-hashes", "--requirement", list) }
      end

      def built_wheel(file, python:)
        install(python, "--no-index", file)
      end

      private

      def requirements_file(packages)
        lines = packages.map do |package|
          "#{package["name"]}==#{package["version"]} --hash=sha256:#{package["sha256"]}\n"
        end
        list = File.join(@job.scratch("lists"), "requirements.txt")
        File.write(list, lines.join)
        list
      end

      def install(python, *arguments)
        env = { "PIP_CACHE_DIR"                 => @job.cache("pip"),
                "PIP_INDEX_URL"                 => @settings.index,
                "PIP_CERT"                      => @settings.certificates,
                "PIP_DISABLE_PIP_VERSION_CHECK" => "1" }
        @job.run(python, "-I", "-m", "pip", "install", "--no-deps", *arguments, env: env)
      end
    end
  end
end
