# frozen_string_literal: true

require "json"
require_relative "../support/errors"
require_relative "../support/text"

module TFGPU
  # The file in var/tfgpu that exists while a command is at work on a formula's kegs.
  # Without it, a keg that a killed command had unlinked would look like one that the user unlinked.
  class Journal
    FORMAT = 1

    attr_reader :path

    def initialize(path)
      @path = path
    end

    def exist?
      path.exist?
    end

    # Returns its content, which is empty if the file is missing or damaged.
    def read
      Hash.try_convert(JSON.parse(Text.read(path))) || {}
    rescue JSON::ParserError, SystemCallError
      {}
    end

    # Raises if a later release of the tap wrote it, whose repair may differ.
    def check_format
      written = read["format"]
      return unless written.is_a?(Integer) && written > FORMAT

      raise Error, "#{path} was written by a newer release of the tap. Run `brew update`."
    end

    # Records the version of the working `keg`, and whether it is `linked`.
    def write(linked:, keg:)
      path.parent.mkpath
      path.atomic_write(JSON.generate("format" => FORMAT, "linked" => linked, "keg" => keg))
    end
  end
end
