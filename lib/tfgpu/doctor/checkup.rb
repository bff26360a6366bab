# frozen_string_literal: true

require_relative "../machine/cards"
require_relative "loader"
require_relative "report"

module TFGPU
  module Doctor
    # Examines the driver, and holds each installed keg against the machine as it is today.
    class Checkup
      DRIVER_LIBRARY = "libcuda.so.1"

      attr_reader :findings, :notes

      # `kegs` is a callable, since listing them can fail, and that is a finding too.
      def initialize(detection:, kegs:, loader:, root: "/", macos: RUBY_PLATFORM.include?("darwin"))
        @detection = detection
        @loader = loader
        @root = root
        @findings = detection.faults.map { |id, sentence| Finding.new(id, sentence) }
        @notes = detection.notes - detection.faults.values
        find("no-gpu") if detection.gpus.empty? && findings.empty?
        macos ? check_macos_driver : check_linux_driver
        advise_on_driver if found?("driver-not-loaded") && !macos
        check_kegs(kegs)
        find("healthy", summary) if findings.empty?
      end

      private

      attr_reader :detection

      def check_macos_driver
        return if detection.gpus.empty? || exist?("usr/local/cuda/lib/libcuda.dylib")

        find("macos-driver-missing", "/usr/local/cuda/lib/libcuda.dylib does not exist.")
      end

      def check_linux_driver
        library = @loader.resolve(DRIVER_LIBRARY)
        if library&.real_path&.include?("/stubs/")
          find("library-shadowed", "#{library.path} is a stub, not the driver (through #{library.origin}).")
        end
        return if detection.wsl? || detection.gpus.empty?

        find("driver-not-loaded", "No NVIDIA driver answers.") if detection.driver.nil? && detection.faults.empty?
        check_device_files if exist?("dev/nvidiactl")
      end

      # nvidia-smi works without nvidia_uvm, but CUDA does not. nvidia-modprobe loads it on demand.
      def check_device_files
        unless File.writable?(File.join(@root, "dev/nvidiactl"))
          find("gpu-permission", "/dev/nvidiactl is not writable.")
        end
        return if exist?("dev/nvidia-uvm") || exist?("usr/bin/nvidia-modprobe")

        find("driver-not-loaded", "/dev/nvidia-uvm does not exist, and there is no nvidia-modprobe to create it.")
      end

      def advise_on_driver
        detection.capabilities.map { |capability| Cards.chip_with_capability(capability) }.compact.each do |chip|
          notes << "The last driver for #{chip.architecture} cards is #{chip.last_driver}." if chip.last_driver
          notes << "#{chip.architecture} cards need the open kernel module." if chip.open_module_only
        end
        notes.uniq!
      end

      def check_kegs(kegs)
        installed = kegs.call
        notes << "No TensorFlow of this tap is installed. `brew tfgpu plan` shows what would be." if installed.empty?
        installed.each { |keg| check_keg(keg) }
      rescue Error => e
        find("damaged-install", e.message)
      end

      def check_keg(keg)
        return unless keg.plan["cuda"]

        compare_cards(keg)
        compare_driver(keg) if detection.driver
        inside = Loader::Library.new(keg.path.to_s).real_path
        @loader.overriding(Array(keg.plan["libraries"])).each do |library|
          next if library.real_path.b.start_with?("#{inside}/".b)

          find("library-shadowed", "#{library.path} comes before the keg's copy (through #{library.origin}).", keg)
        end
      rescue Error => e
        find("damaged-install", e.message, keg)
      end

      # Installing for only some of a machine's cards is a choice, and no fault.
      def compare_cards(keg)
        planned = Array(keg.plan["capabilities"])
        known = detection.gpus.reject { |gpu| gpu.capabilities.empty? }
        others = known.select { |gpu| (gpu.capabilities & planned).empty? }
        others.each do |gpu|
          sentence = "#{keg.formula} was installed for capability #{planned.join(", ")}; " \
                     "#{gpu.name} is #{gpu.capabilities.join(" or ")}."
          (others.size == known.size) ? find("card-changed", sentence, keg) : notes << sentence
        end
      end

      def compare_driver(keg)
        driver = detection.driver
        oldest, former = keg.plan.values_at("oldest_driver", "driver")
        if oldest && Version[driver] < oldest
          find("driver-too-old", "#{keg.formula} needs driver #{oldest} or later; #{driver} is loaded.", keg)
        elsif former && former != driver
          notes << "The driver was #{former} when #{keg.formula} was installed. #{driver} is new enough too."
        end
      end

      def summary
        [*detection.gpus.map(&:name), ("driver #{detection.driver}" if detection.driver)].compact.join(", ")
      end

      def exist?(path)
        File.exist?(File.join(@root, path))
      end

      def found?(id)
        findings.any? { |finding| finding.id == id }
      end

      def find(id, evidence = nil, keg = nil)
        findings << Finding.new(id, evidence, keg&.formula)
      end
    end
  end
end
