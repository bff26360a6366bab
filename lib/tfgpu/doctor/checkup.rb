# frozen_string_literal: true

require_relative "../choice/table"
require_relative "../keg/contents"
require_relative "../machine/cards"
require_relative "fit"
require_relative "loader"
require_relative "renewal"
require_relative "report"

module TFGPU
  module Doctor
    # Examines the driver, and then one Python environment or else each installed keg.
    class Checkup
      DRIVER_LIBRARY = "libcuda.so.1"

      attr_reader :findings, :notes

      # `kegs` is a callable, since listing them can fail, and that is a finding too.
      # `environment` is the Outcome of the probes in it.
      def initialize(detection:, kegs:, loader:, environment: nil, root: "/", macos: RUBY_PLATFORM.include?("darwin"))
        @detection = detection
        @loader = loader
        @root = root
        @findings = detection.faults.map { |id, sentence| Finding.new(id, sentence) }
        @notes = detection.notes - detection.faults.values
        find("no-gpu") if detection.gpus.empty? && findings.empty?
        macos ? check_macos_driver : check_linux_driver
        advise_on_driver if found?("driver-not-loaded") && !macos
        environment ? check_environment(environment, kegs) : check_kegs(kegs)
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

      def check_environment(outcome, kegs)
        notes << "Examined #{outcome.lines.first}."
        stack = outcome.facts["stack"]
        outcome.faults.each { |fault| find(stack ? "environment-changed" : "environment-without-stack", fault) }
        find("environment-changed", Renewal.of(outcome.facts)) if stack && outcome.faults.any? && !outcome.changed
        if outcome.keg
          check_kegs(-> { kegs.call.select { |keg| File.identical?(keg.path, outcome.keg) } })
        elsif stack
          check_exported(Table.default.stack(stack))
        end
      end

      # An exported stack is the same for every card, so the table says which ones it serves.
      def check_exported(stack)
        known = detection.gpus.select { |gpu| stack&.verdicts&.key?(gpu.capabilities.first) }
        reasons = known.map do |gpu|
          why, oldest = stack.verdicts[gpu.capabilities.first].values_at("why", "driver")
          why ||= "it needs driver #{oldest}" if oldest && detection.driver && Version[detection.driver] < oldest
          "TensorFlow #{stack.tensorflow} cannot use the #{gpu.name}: #{why}. Run: #{Renewal::EXPORT}" if why
        end
        return notes.concat(reasons.compact) unless reasons.all?

        reasons.each { |reason| find("environment-changed", reason) }
      end

      def check_keg(keg)
        Contents.new(keg).changes.each { |id, sentence| find(id, sentence, keg) } if keg.usable?
        return unless keg.plan["cuda"]

        fit = Fit.new(keg, detection)
        findings.concat(fit.findings)
        notes.push(*fit.notes, *Renewal.upgrade(keg.plan))
        inside = Loader::Library.new(keg.path.to_s).real_path
        @loader.overriding(Array(keg.plan["libraries"])).each do |library|
          next if library.real_path.b.start_with?("#{inside}/".b)

          find("library-shadowed", "#{library.path} comes before the keg's copy (through #{library.origin}).", keg)
        end
      rescue Error => e
        find("damaged-install", e.message, keg)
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
