# frozen_string_literal: true

require_relative "python"

module TFGPU
  module MacOS
    # Why a plan cannot be installed on this Mac. All of it is asked before anything is downloaded.
    class Checks
      def initialize(mac)
        @mac = mac
      end

      def problems_with(plan)
        [Python.new(plan.stack.python, @mac).problem, (cuda(plan) if plan.gpu?),
         *([compiler(plan), java] if plan.source?)].compact
      end

      private

      def toolkit(plan)
        @mac.facts["toolkits"].fetch(plan.stack.cuda)
      end

      # Only the first fault is told, since without the toolkit there is no driver either.
      def cuda(plan)
        library, extension = @mac.facts["driver"].values_at("library", "kernel_extension")
        folder = toolkit(plan)["folder"]
        installed = @mac.given("HOMEBREW_TFGPU_CUDA_HOME") || File.directory?(File.join(folder, "lib"))
        return "CUDA #{plan.stack.cuda} is not in #{folder}. #{cask(plan)}" unless installed
        return "The CUDA driver is not installed: there is no #{library}. #{cask(plan)}" unless File.exist?(library)
        return unless @mac.loaded?(extension) == false

        "The CUDA kernel extension is not loaded, so TensorFlow would find no GPU. Restart the Mac, or run:\n  " \
          "sudo kextload -b #{extension}\nIf that fails, allow NVIDIA's software in System Preferences > " \
          "Security & Privacy, and update the driver in System Preferences > CUDA."
      end

      def cask(plan)
        systems = toolkit(plan)["macos"]
        if @mac.release && !systems.include?(@mac.release)
          return "That toolkit installs on macOS #{systems.join(" or ")} only. Drop --with-cuda and --with-cudnn."
        end

        verb = File.directory?(toolkit(plan)["folder"]) ? "reinstall" : "install"
        "The cask brings the toolkit and the driver:\n  " \
          "brew #{verb} --cask #{plan.table["tap"]}/#{toolkit(plan)["cask"]}"
      end

      def compiler(plan)
        newest, tools, folder = toolkit(plan)["clang"].values_at("newest", "tools", "folder")
        found = @mac.clang
        return if found && !(plan.gpu? && Version[found] > newest)

        cause = "The nvcc of CUDA #{plan.stack.cuda} rejects Apple clang #{found}; it takes #{newest} or older"
        "#{found ? cause : "#{Mac::GCC} is not Apple's clang, or does not run"}. Install #{tools} from " \
          "https://developer.apple.com/download/all/, and then:\n  sudo xcode-select --switch #{folder}"
      end

      def java
        "The compile needs a JDK 8 for Bazel, and `/usr/libexec/java_home -v 1.8` finds none. Install one." unless
          @mac.java_home
      end
    end
  end
end
