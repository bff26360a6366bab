# frozen_string_literal: true

require "set"
require_relative "rack"

module TFGPU
  # Every method of Homebrew's that the tap overrides, with the reason.
  # tests/brew/test_overrides.py shows that each still takes effect.
  #
  # When Homebrew changes, an override that only saves time steps aside. Of the others, ExitChecks
  # catches what those for a refusal and for the rack would have prevented, and the rest warn.
  module Overrides
    module_function

    # Makes the block run in place of a method, whatever its arguments.
    # The block is given a callable for Homebrew's own method, and then those arguments.
    # `only` is given the arguments too, and says whether this call is one to take over.
    # `loss` says what goes wrong without the override, and is printed if the method has gone.
    def override(target, name, only: proc { true }, loss: nil, &body)
      is_private = target.private_method_defined?(name)
      return warn_of_loss(name, loss) unless is_private || target.method_defined?(name)

      target.prepend(Module.new do
        define_method(name) do |*arguments, &block|
          original = -> { super(*arguments, &block) }
          next original.call unless instance_exec(*arguments, &only)

          instance_exec(original, *arguments, &body)
        end
        ruby2_keywords(name) if respond_to?(:ruby2_keywords, true)
        send(:private, name) if is_private
      end)
    end

    def warn_of_loss(name, loss)
      @warned ||= Set.new
      return unless loss && @warned.add?(name)

      Kernel.warn "Warning: This Homebrew has no `#{name}`, which the tap relies on, so #{loss}. " \
                  "Run `brew update`, and report this to the tap if it stays."
    end

    # Runs for each of the tap's formulae, as it loads.
    def on_formula(formula, state)
      skip_linkage_checks(formula)
      spare_libexec(formula, state)
      pass_for_absent(formula) if state.named? && state.refusal
      return unless state.changing?

      repair_before_upgrade(formula, state) if state.command == "upgrade"
      claim_rack_first(formula, state) if state.named?
    end

    # For the receipt and for `brew info`, Homebrew would parse the keg's hundreds of libraries to
    # learn which other formulae it links to. It links to none, and `brew tfgpu doctor` is what
    # checks its libraries.
    def skip_linkage_checks(formula)
      override(formula, :undeclared_runtime_dependencies) { [] }
      override(formula, :missing_library_linkage) { [[], Set.new] }
    end

    # `skip_clean` is lost in a reinstall of the same version. The old opt link then leads to the
    # new keg, and the cleaner compares its real paths with paths under that link.
    def spare_libexec(formula, state)
      if state.command == "reinstall"
        loss = "its cleaner may damage the keg, which `brew tfgpu doctor` would show"
      end
      override(formula, :skip_clean?, loss: loss) do |original, path|
        File.basename(path.to_s) == "libexec" || original.call
      end
    end

    # Homebrew checks requirements only for a formula that it means to install. Without this, a
    # refusal over an installed keg would come after an untrue "already installed".
    def pass_for_absent(formula)
      override(formula, :linked?) { false }
      override(formula, :optlinked?) { false }
      override(formula, :outdated?) { true }
    end

    # Before it checks a requirement, `install` takes a half-made keg for a whole one, and
    # `reinstall` on 4.6 moves the keg. So the rack is claimed at the first question that each asks
    # of a formula that it is about to install.
    def claim_rack_first(formula, state)
      first_question = (state.command == "install") ? :latest_head_version : :pinned?
      override(formula, first_question) do |original|
        Rack.claim(state.name, state.command)
        original.call
      end
    end

    # `upgrade` decides from the kegs and links that a killed command has left, whether or not the
    # formula is named. If the repair leaves no keg, that was a first install, which is made again.
    def repair_before_upgrade(formula, state)
      return unless Rack.new(state.name).interrupted?

      loss = "the interrupted install of #{state.name} needs `brew reinstall #{state.name}`"
      override(formula, :outdated?, loss: loss) do |original|
        Rack.claim(state.name, state.command)
        installed_prefixes.empty? || original.call
      rescue Error
        # The requirement will say why the claim failed, and other formulae are still upgraded.
        true
      end
    end

    # After an install Homebrew parses the libraries again, to refill its linkage cache. For a
    # formula that includes the module `ours`, the keg's entry is only dropped, and `brew linkage`
    # fills it when asked.
    def in_installer(ours)
      return if @in_installer || !defined?(::LinkageChecker)

      @in_installer = true
      rebuilds_our_entry = proc do |*arguments|
        has_known_members = respond_to?(:formula, true) && respond_to?(:store, true)
        arguments == [{ rebuild_cache: true }] && has_known_members &&
          formula.is_a?(ours) && store.respond_to?(:delete!)
      end
      override(::LinkageChecker, :check_dylibs, only: rebuilds_our_entry) { store.delete! }
    end

    # Homebrew parses them once more, to note in the receipt which C++ library the keg uses.
    # A build process makes no other keg than ours.
    def in_build_process
      override(::Keg, :detect_cxx_stdlibs) { [:libstdcxx] } if OS.linux?
    end

    # curl would wait for ever on a silent server. Homebrew asks for the headers first, and if it
    # got none, again each time that it needs them. Here it asks once.
    def on_download(strategy, seconds)
      limits = ["--speed-limit", 100, "--speed-time", seconds, "--retry-max-time", seconds]
      loss = "a download from a silent server has no time limit"
      override(strategy, :_curl_args, loss: loss) { |original| original.call + limits.map(&:to_s) }

      headers = {}
      override(strategy, :resolve_url_basename_time_file_size) do |original, url|
        headers[url] ||= original.call
      end
    end
  end
end
