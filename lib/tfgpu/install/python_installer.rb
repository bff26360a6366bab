# frozen_string_literal: true

require_relative "download_settings"
require_relative "job"

module TFGPU
  # Calls the installer, lib/python/tfgpu_keg, with a Python of the install but none of its
  # packages. keg.py there has each command, and the fields of the order that it is given.
  class PythonInstaller
    HOME = File.join(ROOT, "lib/python").freeze
    # What the installer prints before the name of a step, and before its message for the user.
    STEP = /^==> (.+)\n/.freeze
    FAILURE = /^The install failed:\n(.+)\n\z/m.freeze

    # `environment` is the prefix that holds the Python.
    def initialize(job, environment)
      @job = job
      @plan = job.plan
      @environment = environment
    end

    def python
      File.join(@environment, "bin/python")
    end

    def site_packages
      File.join(@environment, "lib/python#{@plan.stack.python}/site-packages")
    end

    # Makes a whole keg of tensorflow-gpu. `toolkits` are folders to copy CUDA's libraries from.
    def fill(toolkits:, built_wheel:)
      with_uv("fill", @plan.packages("pip"),
              description: @job.stack_description, adapted: adapted_files,
              runtime: @plan.packages("runtime"), toolkits: toolkits, built_wheel: built_wheel)
    end

    def complete_on_macos
      order("complete-on-macos", { description: @job.stack_description })
    end

    def install_packages(packages)
      with_uv("install-packages", packages) if packages.any?
    end

    # Into a folder that belongs to no Python.
    def unpack_packages(packages, folder, adapted: [])
      with_uv("unpack-packages", packages, site: folder, adapted: adapted)
    end

    # The lock's checksums of the libraries to adapt, if one of the plan's cards needs that.
    def adapted_files
      return [] unless @plan.adapted?

      @plan.lock.fetch("adapted")
    end

    # Makes the keg's files read-only, and lists them for `tfgpu doctor`.
    def seal
      order("seal", {})
    end

    def lay_out_cuda(step, *folders)
      run(["cuda", step, *folders], {})
    end

    private

    # The index goes by a variable, so that a password in its URL stays out of the process list.
    def with_uv(command, packages, **fields)
      # A reinstall is how a damaged keg is repaired, so it reads every cached file again.
      FileUtils.rm_rf(@job.cache("stamps")) if @job.reinstall? && !File.exist?(memo)
      settings = DownloadSettings.new(@job.user_inputs)
      variables = { "UV_DEFAULT_INDEX" => settings.index, "SSL_CERT_FILE" => settings.certificates }
      order(command, fields.merge(uv: @job.client("uv").to_s, packages: packages), variables)
    end

    def memo
      File.join(@job.scratch("lists"), "checksums.json")
    end

    def order(command, fields, variables = {})
      common = { formula: @plan.request.name, keg: @job.prefix, environment: @environment,
                 site: site_packages, cache: @job.cache_root, memo: memo }
      file = File.join(@job.scratch("lists"), "order.json")
      File.write(file, JSON.generate(common.merge(fields)))
      run([command, file], variables)
    end

    # With these options Python imports from its standard library and from HOME, and nowhere else.
    def run(arguments, variables)
      log = @job.new_log(arguments.first)
      @steps_shown = 0
      @job.run(python, "-B", "-E", "-S", "-m", "tfgpu_keg", *arguments,
               env: variables, chdir: HOME, name: "The installer", log: log) { show_steps(log) }
      show_steps(log)
    rescue Job::Failed => e
      message = e.output[FAILURE, 1]
      raise unless message

      raise Error, message
    end

    def show_steps(log)
      steps = Text.read(log).scan(STEP).flatten
      steps.drop(@steps_shown).each { |step| @job.step(step) }
      @steps_shown = steps.size
    end
  end
end
