# frozen_string_literal: true

require "digest"
require_relative "keg_tool"

module TFGPU
  # Byte code for the modules that `import tensorflow` really reads, and no others. The first install of a lock has
  # the import itself write it, and stores it in Homebrew's cache for the next.
  class ByteCode < KegTool
    SECONDS = 300
    # Keras would write its settings into a home folder that Homebrew is about to remove.
    QUIET = { "KERAS_HOME" => File::NULL, "CUDA_VISIBLE_DEVICES" => "", "PYTHONDONTWRITEBYTECODE" => nil }.freeze

    def stored?
      File.file?(archive)
    end

    # An import runs beside the block, if there is one.
    # A failure costs only time later: 1.4 cannot be imported without a driver, and `verify` is the check.
    def write
      unless stored? && succeeds?("restore")
        import = Subprocess.new([@python, "-I", "-c", "import tensorflow"], env: QUIET)
      end
      yield if block_given?
      succeeds?("store") if import&.wait(SECONDS)&.success?
    ensure
      import&.stop
    end

    private

    def archive
      key = Digest::SHA256.hexdigest(JSON.generate(@job.plan.lock.values_at("conda", "pip")))[0, 16]
      File.join(@job.cache("byte-code"), "#{@job.plan.stack.id}-#{key}.zip")
    end

    def succeeds?(command)
      run(command, archive, @job.libexec)
    rescue Job::Failed, Errno::ENOSPC
      FileUtils.rm_f(Dir.glob("#{File.basename(archive)}*", base: File.dirname(archive))
                        .map { |name| File.join(File.dirname(archive), name) })
      false
    end
  end
end
