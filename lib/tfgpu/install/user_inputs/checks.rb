# frozen_string_literal: true

require "forwardable"
require_relative "../source/host_compiler"

module TFGPU
  class UserInputs
    # Whether each part that the user supplies is what the plan needs.
    class Checks
      extend Forwardable

      HEADERS = ["include/cudnn_version.h", "include/cudnn.h", "cudnn.h"].freeze
      TOOLS = ["bin/nvcc", "bin/cuobjdump"].freeze

      def initialize(plan, user_inputs)
        @plan = plan
        @user_inputs = user_inputs
      end

      # Returns the end of the sentence "The variable names it, which ..."; nil if the part will do.
      def problem(part)
        case part
        when "compiler" then compiler_problem
        when "bazelrc" then bazelrc_problem
        when "opt_flags" then opt_flags_problem
        when "jobs" then jobs_problem
        when "ca_bundle" then ca_bundle_problem
        when "cuda" then cuda_problem
        when "cudnn" then cudnn_problem
        end
      end

      private

      def_delegators :@user_inputs, :path, :folder, :opt_flags, :archives

      def compiler_problem
        Source::HostCompiler.new(@plan, @user_inputs).objection(path("compiler"))
      end

      def bazelrc_problem
        "is not a file" unless File.file?(path("bazelrc"))
      end

      # Configure writes each word into a bazelrc, unquoted.
      def opt_flags_problem
        return if opt_flags.match?(/\A-[\w=.+-]+( +-[\w=.+-]+)*\z/)

        "is not a list of compiler flags such as -mavx2 -mfma"
      end

      def jobs_problem
        jobs = @user_inputs.parts["jobs"]["value"]
        "is not a number of jobs from 1 to 999" unless jobs.match?(/\A[1-9][0-9]{0,2}\z/)
      end

      def ca_bundle_problem
        "holds no PEM certificate" unless Text.read_if_any(path("ca_bundle")).include?("BEGIN CERT")
      end

      def cuda_problem
        folder("cuda") ? toolkit_problem : installer_problem
      end

      # A file has to be the very installer that the tap would have downloaded, since it is run.
      def installer_problem
        pinned = @plan.archives["cuda"]
        return "is a file; name the folder of CUDA #{@plan.stack.cuda}" unless pinned
        return if archives["cuda"]["sha256"] == pinned["sha256"]

        "is not NVIDIA's #{File.basename(pinned["url"])}: the checksum differs"
      end

      def toolkit_problem
        number = macro(Text.read_if_any(path("cuda"), "include/cuda.h"), "CUDA_VERSION")
        return "is not a CUDA toolkit: it has no include/cuda.h" unless number

        # 10020 stands for 10.2.
        found = "#{number / 1000}.#{number % 1000 / 10}"
        wanted = @plan.stack.cuda
        return "is CUDA #{found}, and the plan needs #{wanted}" if found != wanted
        return unless @plan.source?

        missing = TOOLS.find { |tool| !File.executable?(File.join(path("cuda"), tool)) }
        "has no #{missing}, and a compile needs the whole toolkit" if missing
      end

      def cudnn_problem
        major, minor = cudnn_version(cudnn_headers)
        unless major
          return "is not NVIDIA's cuDNN archive: it has no cudnn.h " \
                 "(a saved login page looks like that)"
        end

        wanted_major, wanted_minor = Version[@plan.stack.cudnn].numbers
        return if major == wanted_major && minor >= wanted_minor.to_i

        "is cuDNN #{major}.#{minor}, and the plan needs #{@plan.stack.cudnn}"
      end

      # Returns the major and the minor number, or nil.
      def cudnn_version(headers)
        numbers = [macro(headers, "CUDNN_MAJOR"), macro(headers, "CUDNN_MINOR")]
        return numbers if numbers.all?

        # The earliest releases have only one number, such as 2000.
        major = headers[/^#define\s+CUDNN_VERSION\s+(\d)000\b/, 1]
        [major.to_i, 0] if major
      end

      def macro(header, name)
        header[/^#define\s+#{name}\s+(\d+)/, 1]&.to_i
      end

      # Returns the text of the headers that state cuDNN's version, from a folder or an archive.
      def cudnn_headers
        cudnn = path("cudnn")
        if folder("cudnn")
          names = Dir.glob("{,*/}{#{HEADERS.join(",")}}", base: cudnn)
          return names.map { |name| Text.read_if_any(cudnn, name) }.join
        end

        members = tar("-tf", cudnn).lines.map(&:chomp)
        names = members.grep(%r{(\A|/)cudnn(_version)?(_v\d+)?\.h\z})
        names.empty? ? "" : tar("-xOf", cudnn, "--", *names)
      end

      def tar(*arguments)
        Subprocess.capture(["tar", *arguments], timeout: 600).stdout
      end
    end
  end
end
