# frozen_string_literal: true

require_relative "python"

module TFGPU
  module MacOS
    # Why a plan cannot be installed on this Mac. All of it is asked before any download.
    class Checks
      def initialize(mac)
        @mac = mac
      end

      def problems_with(plan)
        problems = [Python.new(plan.stack.python, @mac).problem]
        problems << cuda_problem(plan) if plan.gpu?
        problems.push(compiler_problem(plan), java_problem) if plan.source?
        problems.compact
      end

      private

      def toolkit(plan)
        @mac.facts["toolkits"].fetch(plan.stack.cuda)
      end

      # Only the first fault is told, since without the toolkit there is no driver either.
      def cuda_problem(plan)
        library, extension = @mac.facts["driver"].values_at("library", "kernel_extension")
        folder = toolkit(plan)["folder"]
        unless @mac.given("HOMEBREW_TFGPU_CUDA_HOME") || File.directory?(File.join(folder, "lib"))
          return "CUDA #{plan.stack.cuda} is not in #{folder}. #{cask_advice(plan)}"
        end
        unless File.exist?(library)
          return "The CUDA driver is not installed: there is no #{library}. #{cask_advice(plan)}"
        end
        # nil means that the Mac cannot tell.
        return unless @mac.loaded?(extension) == false

        "The CUDA kernel extension is not loaded, so TensorFlow would find no GPU. " \
          "Restart the Mac, or run:\n  sudo kextload -b #{extension}\n" \
          "If that fails, allow NVIDIA's software in System Preferences > Security & Privacy, " \
          "and update the driver in System Preferences > CUDA."
      end

      def cask_advice(plan)
        systems = toolkit(plan)["macos"]
        if @mac.release && !systems.include?(@mac.release)
          return "That toolkit installs on macOS #{systems.join(" or ")} only. " \
                 "Drop --with-cuda and --with-cudnn."
        end

        verb = File.directory?(toolkit(plan)["folder"]) ? "reinstall" : "install"
        "The cask brings the toolkit and the driver:\n  " \
          "brew #{verb} --cask #{plan.table["tap"]}/#{toolkit(plan)["cask"]}"
      end

      def compiler_problem(plan)
        newest, tools, folder = toolkit(plan)["clang"].values_at("newest", "tools", "folder")
        advice = "Install #{tools} from https://developer.apple.com/download/all/, and then:\n  " \
                 "sudo xcode-select --switch #{folder}"
        found = @mac.clang
        return "#{Mac::GCC} is not Apple's clang, or does not run. #{advice}" unless found
        return unless plan.gpu? && Version[found] > newest

        "The nvcc of CUDA #{plan.stack.cuda} rejects Apple clang #{found}; " \
          "it takes #{newest} or older. #{advice}"
      end

      def java_problem
        return if @mac.java_home

        "The compile needs a JDK 8 for Bazel, and `/usr/libexec/java_home -v 1.8` finds none. " \
          "Install one."
      end
    end
  end
end
